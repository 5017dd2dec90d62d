package cortado.kernels.cpu.x86;

import static cortado.kernels.cpu.x86.InstructionEncoder.LONG_ELEMENTS;
import static cortado.kernels.cpu.x86.InstructionEncoder.MAP_0F;
import static cortado.kernels.cpu.x86.InstructionEncoder.MAP_38;
import static cortado.kernels.cpu.x86.InstructionEncoder.MAP_3A;
import static cortado.kernels.cpu.x86.InstructionEncoder.PREFIX_66;
import static cortado.kernels.cpu.x86.InstructionEncoder.PREFIX_F2;
import static cortado.kernels.cpu.x86.InstructionEncoder.PREFIX_F3;
import static cortado.kernels.cpu.x86.InstructionEncoder.RSP;
import static cortado.kernels.cpu.x86.InstructionEncoder.START;

import cortado.kernels.cpu.x86.InstructionEncoder.Reading;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.function.IntConsumer;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * Writes one x86-64 function with AVX2 or AVX-512 instructions, for loops whose shapes and
 * addresses are all known. The JVM cannot vectorise over native memory, so this does as oneDNN
 * does.
 *
 * <p>The function is {@code f(scratch, first, count, share)} under System V's convention. It is one
 * thread's share of an operation: {@code count} pieces from number {@code first}. All offsets count
 * floats.
 */
public final class Assembler {
  /** The last operand of an instruction. */
  public sealed interface Source {}

  /** A register of floats, as many as the current {@link VectorWidth} has lanes. */
  public record Vector(int number) implements Source {}

  public record Address(int base, int bytes) implements Source {}

  /** A register that holds an address. */
  public record Pointer(int register) {
    public Address at(long floats) {
      return new Address(register, distance(Float.BYTES * floats));
    }

    /** Returns the place of one of the 64-bit words that it points at. */
    public Address word(int index) {
      return new Address(register, Long.BYTES * index);
    }
  }

  /** How far some pointers go in each turn of a loop. */
  public record Move(Map<Pointer, Long> floats) {
    public static final Move NONE = new Move(Map.of());

    public static Move of(Pointer pointer, long floats) {
      return new Move(Map.of(pointer, floats));
    }

    public Move and(Pointer pointer, long step) {
      return and(of(pointer, step));
    }

    public Move and(Move other) {
      Map<Pointer, Long> both = new LinkedHashMap<>(floats);
      both.putAll(other.floats);
      return new Move(both);
    }

    public Move times(long turns) {
      Map<Pointer, Long> all = new LinkedHashMap<>(floats);
      all.replaceAll((pointer, step) -> step * turns);
      return new Move(all);
    }
  }

  /** {@code to = a op b}, or for the fused ones {@code to = to op a b}. */
  public enum Arithmetic {
    ADD(MAP_0F | 0x58),
    SUBTRACT(MAP_0F | 0x5C),
    MULTIPLY(MAP_0F | 0x59),
    DIVIDE(MAP_0F | 0x5E),
    /** Both give b if either is NaN. */
    MIN(MAP_0F | 0x5D),
    MAX(MAP_0F | 0x5F),
    AND(MAP_0F | 0x54),
    OR(MAP_0F | 0x56),
    XOR(MAP_0F | 0x57),
    /** Interleaves the lower or the upper two floats of each half. */
    MIX_LOW(MAP_0F | 0x14),
    MIX_HIGH(MAP_0F | 0x15),
    ADD_PRODUCT(PREFIX_66 | MAP_38 | 0xB8),
    SUBTRACT_PRODUCT(PREFIX_66 | MAP_38 | 0xBC),
    /** {@code to = to a + b}, a step of Horner's rule. */
    SCALE_AND_ADD(PREFIX_66 | MAP_38 | 0xA8),
    /** Takes the lanes of b that those of a name. */
    PERMUTE(PREFIX_66 | MAP_38 | 0x16),
    ADD_INTEGERS(PREFIX_66 | MAP_0F | 0xFE),
    SUBTRACT_INTEGERS(PREFIX_66 | MAP_0F | 0xFA),
    MAX_INTEGERS(PREFIX_66 | MAP_38 | 0x3D),
    ADD_LONGS(LONG_ELEMENTS | PREFIX_66 | MAP_0F | 0xD4),
    /** Gives the 64-bit products of the even lanes, which are unsigned. */
    MULTIPLY_TO_LONGS(LONG_ELEMENTS | PREFIX_66 | MAP_0F | 0xF4),
    /** Gives each lane the sum of the products of its two signed 16-bit halves. */
    MULTIPLY_SHORT_PAIRS(PREFIX_66 | MAP_0F | 0xF5),
    /** Both saturate, and take 128 bits of a and of b in turn. */
    PACK_TO_SHORTS(PREFIX_66 | MAP_0F | 0x6B),
    PACK_TO_BYTES(PREFIX_66 | MAP_0F | 0x63),
    /** As {@link #PERMUTE}, for the 16-bit halves of a wide vector's lanes. */
    PERMUTE_HALVES(LONG_ELEMENTS | PREFIX_66 | MAP_38 | 0x8D),
    /** Rounds the floats of b and then those of a. Needs {@link Routine#HAS_BFLOAT16}. */
    TO_BFLOAT16(PREFIX_F2 | MAP_38 | 0x72),
    /** Adds the products of each lane's two bfloat16s. Needs {@link Routine#HAS_BFLOAT16}. */
    ADD_BFLOAT16_PAIRS(PREFIX_F3 | MAP_38 | 0x52),
    /**
     * Adds to each integer the products of its lane's four bytes, which are unsigned in a and
     * signed in b. Needs {@link Routine#HAS_BYTE_PRODUCTS}.
     */
    ADD_BYTE_QUADS(PREFIX_66 | MAP_38 | 0x50);

    private final int opcode;

    Arithmetic(int opcode) {
      this.opcode = opcode;
    }
  }

  /** A shift of the bits of each lane, or of each pair of lanes. Zeros come in. */
  public enum Shift {
    LEFT(0x72, 6),
    RIGHT(0x72, 2),
    LONGS_LEFT(LONG_ELEMENTS | 0x73, 6),
    LONGS_RIGHT(LONG_ELEMENTS | 0x73, 2);

    private final int opcode;
    private final int field;

    Shift(int opcode, int field) {
      this.opcode = PREFIX_66 | MAP_0F | opcode;
      this.field = field;
    }
  }

  private static final int RAX = 0;
  private static final int SHARE = 1;
  private static final int COUNT = 2;
  private static final int RBP = 5;
  private static final int FIRST = 6;
  private static final int SCRATCH = 7;
  private static final int BITS = SHARE;
  private static final int MARKED = SCRATCH;
  private static final List<Integer> POINTERS = List.of(3, 8, 9, 10, 11, 12, 13, 14, 15);
  private static final List<Integer> CALLEE_SAVED = List.of(RBP, 3, 12, 13, 14, 15);

  // The frame holds two words for the rounding mode, the loop counters, and spare vectors.
  private static final int COUNTERS_AT = 8;
  private static final int SPARES_AT = 128;
  private static final int FRAME_BYTES = 2560;

  /** The size of a cache line, and of the room for a constant or a spare vector. */
  public static final int LINE = VectorWidth.WIDE.lanes;

  /** The one mask register of AVX-512 that is used. */
  private static final Vector MASK = vector(1);

  /** Masks every exception, as usual, and treats denormal inputs and results as 0. */
  private static final int FLUSHING_MODE = 0x9FC0;

  private final InstructionEncoder code = new InstructionEncoder();
  private final List<List<Integer>> constants = new ArrayList<>();
  private final Map<Pointer, Long> perPiece = new LinkedHashMap<>();
  private int depth;
  private VectorWidth width = VectorWidth.NARROW;

  /** The constants come first, so that each instruction knows its distance from them. */
  static final int ENTRY = 4096;

  public Assembler() {
    CALLEE_SAVED.forEach(register -> code.onRegister(0x50, register)); // push
    code.general(0x8B, RBP, RSP); // mov
    code.general(0x81, 4, RSP); // and
    code.word(-64);
    advance(RSP, -FRAME_BYTES);
    onStack(0x0FAE, 3, 0); // stmxcsr
    onStack(0xC7, 0, 4); // mov
    code.word(FLUSHING_MODE);
    onStack(0x0FAE, 2, 4); // ldmxcsr
  }

  /** Returns the constants and then, from {@link #ENTRY}, the finished function. */
  public byte[] finish() {
    onStack(0x0FAE, 2, 0); // ldmxcsr
    code.bytes(0xC5, 0xF8, 0x77); // vzeroupper
    code.general(0x8B, RSP, RBP); // mov
    for (int i = CALLEE_SAVED.size() - 1; i >= 0; i--) {
      code.onRegister(0x58, CALLEE_SAVED.get(i)); // pop
    }
    code.bytes(0xC3); // ret
    ByteBuffer all = ByteBuffer.allocate(ENTRY + code.size()).order(ByteOrder.LITTLE_ENDIAN);
    constants.forEach(lanes -> lanes.forEach(all::putInt));
    return all.put(ENTRY, code.toByteArray()).array();
  }

  // Pointers and loops.

  /** Points at a place that all pieces share. */
  public Pointer pointer(Location place) {
    return pointer(place, 0);
  }

  /** Points at the current piece's part of a place, and at this share's own if it has one. */
  public Pointer pointer(Location place, long floatsPerPiece) {
    var pointer = new Pointer(POINTERS.get(perPiece.size()));
    code.onRegister(0xB8, pointer.register); // mov
    code.word((int) place.bytes());
    code.word((int) (place.bytes() >>> Integer.SIZE));
    if (place.inScratch()) {
      code.general(0x03, pointer.register, SCRATCH); // add
    }
    addMultiple(pointer, FIRST, floatsPerPiece);
    addMultiple(pointer, SHARE, place.floatsPerShare());
    perPiece.put(pointer, floatsPerPiece);
    return pointer;
  }

  /** Points at the arguments of the current call, in a routine that a {@link Caller} runs. */
  public Pointer arguments(int words) {
    return pointer(new Location(0, true, 0), 2L * words);
  }

  /** Returns a pointer that is yet to be {@link #point}ed somewhere. */
  public Pointer pointer() {
    var pointer = new Pointer(POINTERS.get(perPiece.size()));
    perPiece.put(pointer, 0L);
    return pointer;
  }

  public void point(Pointer pointer, Address place) {
    code.general(0x8D, pointer.register, place); // lea
  }

  /** Gives a pointer the address that a word holds. */
  public void follow(Pointer pointer, Address word) {
    code.general(0x8B, pointer.register, word); // mov
  }

  /** Points at the share's own copy of a place, and fills that with zeros. */
  public Pointer cleared(Location place) {
    return cleared(place, place.floatsPerShare());
  }

  /** Likewise for only its first floats. */
  public Pointer cleared(Location place, long floats) {
    Pointer own = pointer(place);
    VectorRow all = VectorRow.dense((int) floats);
    zero(vector(0));
    all.each(this, Move.of(own, all.lanes()), v -> store(own.at(all.offset(v)), vector(0)));
    return own;
  }

  /** Runs the body for each of the share's pieces, of which there is at least one. */
  public void eachPiece(Runnable body) {
    int start = code.size();
    body.run();
    move(new Move(perPiece));
    code.general(0xFF, 1, COUNT); // dec
    jumpUnlessZero(start);
  }

  /**
   * Likewise for pieces that cut a count into parts of a size. The body is given its part's size,
   * which for the last one may be smaller.
   */
  public void eachPart(int count, int size, IntConsumer body) {
    if (count % size == 0) {
      eachPiece(() -> body.accept(size));
      return;
    }
    eachPiece(
        () -> {
          code.general(0x81, 7, FIRST); // cmp
          code.word(count / size);
          Runnable usual = jumpAhead(0x0F, 0x85); // jne
          body.accept(count % size);
          Runnable done = jumpAhead(0xE9); // jmp
          usual.run();
          body.accept(size);
          done.run();
          advance(FIRST, 1);
        });
  }

  /** Runs the body so many times, and leaves the pointers where they were. */
  public void repeat(int times, Move move, Runnable body) {
    if (times == 1) {
      body.run();
    } else if (times > 1) {
      int counter = COUNTERS_AT + Integer.BYTES * depth++;
      onStack(0xC7, 0, counter); // mov
      code.word(times);
      int start = code.size();
      body.run();
      move(move);
      onStack(0xFF, 1, counter); // dec
      jumpUnlessZero(start);
      move(move.times(-times));
      depth--;
    }
  }

  /**
   * Runs the body once for every {@code step} of the count that a word holds, rounded up. Unlike
   * the other loops, it leaves the pointers moved.
   */
  public void repeat(Address count, int step, Move move, Runnable body) {
    int counter = COUNTERS_AT + Integer.BYTES * depth++;
    code.onMemory(0x8B, RAX, count); // mov
    onStack(0x89, RAX, counter); // mov
    code.bytes(0x85, 0xC0); // test eax, eax
    Runnable none = jumpAhead(0x0F, 0x8E); // jle
    int start = code.size();
    body.run();
    move(move);
    onStack(0x81, 5, counter); // sub
    code.word(step);
    code.bytes(0x0F, 0x8F); // jg
    code.word(start - code.size() - Integer.BYTES);
    none.run();
    depth--;
  }

  /** Runs the body once, with the pointers moved. */
  public void moved(Move move, Runnable body) {
    move(move);
    body.run();
    move(move.times(-1));
  }

  // Masks of 64 bits. They take the registers that pointers are made from, so make those first.

  /**
   * Stores a bit for each of 8 to 64 floats, which is set unless that float is 0. Spoils the first
   * vector.
   */
  public void markNonzero(Address mask, Pointer values, int count) {
    VectorRow row = VectorRow.dense(count, VectorWidth.NARROW);
    code.general(0x33, BITS, BITS); // xor
    row.unrolled(
        this,
        v -> {
          zero(vector(0));
          onVectors(MAP_0F | 0xC2, vector(0), vector(0), values.at(row.offset(v))); // vcmpneqps
          code.bytes(4);
          code.narrow(MAP_0F | 0x50, RAX, 0, vector(0)); // vmovmskps
          code.general(0xC1, 4, RAX); // shl
          code.bytes((int) row.offset(v));
          code.general(0x0B, BITS, RAX); // or
        });
    code.general(0x89, BITS, mask); // mov
  }

  /**
   * Runs the body for each set bit, from the lowest, with the value and the row of that number. The
   * body may use only vectors.
   */
  public void eachMarked(
      Address mask, Pointer values, Pointer rows, long stride, BiConsumer<Address, Pointer> body) {
    code.general(0x8B, BITS, mask); // mov
    code.general(0x85, BITS, BITS); // test
    Runnable none = jumpAhead(0x0F, 0x84); // jz
    int start = code.size();
    code.bytes(0xF3, 0x48, 0x0F, 0xBC, 0xC1); // tzcnt rax, bits
    code.addFloats(MARKED, values.register, RAX);
    code.general(0x69, RAX, RAX); // imul
    code.word(distance(Float.BYTES * stride));
    code.general(0x03, RAX, rows.register); // add
    body.accept(new Address(MARKED, 0), new Pointer(RAX));
    code.general(0x8D, RAX, new Address(BITS, -1)); // lea
    code.general(0x23, BITS, RAX); // and
    jumpUnlessZero(start);
    none.run();
  }

  // Vectors.

  public static Vector vector(int number) {
    return new Vector(Objects.checkIndex(number, VectorWidth.WIDE.registers));
  }

  /** Writes the body with vectors of a width. Outside any such body they are narrow. */
  public void using(VectorWidth inside, Runnable body) {
    VectorWidth outside = width;
    width = inside;
    body.run();
    width = outside;
  }

  public VectorWidth width() {
    return width;
  }

  /** Returns a vector full of one number. */
  public Address constant(double value) {
    return bits(Float.floatToIntBits((float) value));
  }

  public Address bits(int bits) {
    return bits(lane -> bits);
  }

  public Address bits(IntUnaryOperator ofLane) {
    List<Integer> lanes = IntStream.range(0, LINE).map(ofLane).boxed().toList();
    if (!constants.contains(lanes)) {
      constants.add(lanes);
    }
    int index = constants.indexOf(lanes);
    return new Address(START, Objects.checkIndex(index * LINE * Float.BYTES, ENTRY) - ENTRY);
  }

  /** Returns room for a vector on the stack. */
  public Address spare(int index) {
    return new Address(
        RSP, Objects.checkIndex(SPARES_AT + index * LINE * Float.BYTES, FRAME_BYTES));
  }

  public void load(Vector to, Source from) {
    onVectors(MAP_0F | 0x10, to, vector(0), from); // vmovups
  }

  public void store(Address to, Vector from) {
    onVectors(MAP_0F | 0x11, from, vector(0), to); // vmovups
  }

  /** Loads the first lanes of a wide vector, and clears the others without reading them. */
  public void loadFirst(Vector to, Address from, int count) {
    if (count <= 0) {
      zero(to);
    } else {
      Reading reading = mask(count) ? Reading.VECTOR_UNDER_MASK_1_OR_ZEROS : Reading.VECTOR;
      onVectors(MAP_0F | 0x10, to, vector(0), from, reading); // vmovups
    }
  }

  public void storeFirst(Address to, Vector from, int count) {
    Reading reading = mask(count) ? Reading.VECTOR_UNDER_MASK_1 : Reading.VECTOR;
    onVectors(MAP_0F | 0x11, from, vector(0), to, reading); // vmovups
  }

  public void copyFloat(Address to, Address from) {
    code.onMemory(0x8B, RAX, from); // mov
    code.onMemory(0x89, RAX, to); // mov
  }

  /** Spoils the first vector. */
  public void copy(Address to, Address from) {
    load(vector(0), from);
    store(to, vector(0));
  }

  public void broadcast(Vector to, Address from) {
    onVectors(PREFIX_66 | MAP_38 | 0x18, to, vector(0), from, Reading.FLOAT); // vbroadcastss
  }

  /** Asks for so many floats to be brought to the second cache. No address can make it fail. */
  public void prefetch(Pointer pointer, long from, long floats) {
    for (long at = 0; at < floats; at += LINE) {
      code.onMemory(0x0F18, 2, pointer.at(from + at)); // prefetcht1
    }
  }

  /** Likewise for one line, and the nearest cache. */
  public void prefetchNear(Address line) {
    code.onMemory(0x0F18, 1, line); // prefetcht0
  }

  /** Clears every lane, whatever the width. */
  public void zero(Vector vector) {
    compute(vector, Arithmetic.XOR, vector, vector);
  }

  public void compute(Vector to, Arithmetic operation, Vector a, Source b) {
    onVectors(operation.opcode, to, a, b);
  }

  /** {@code to += a b} for a single float b. It may spoil the spare vector. */
  public void addScaled(Vector to, Vector a, Address b, Vector spare) {
    if (width == VectorWidth.WIDE) {
      onVectors(Arithmetic.ADD_PRODUCT.opcode, to, a, b, Reading.FLOAT_IN_EVERY_LANE);
    } else {
      broadcast(spare, b);
      compute(to, Arithmetic.ADD_PRODUCT, a, spare);
    }
  }

  public void shift(Vector to, Shift direction, Vector from, int bits) {
    onVectors(direction.opcode, vector(direction.field), to, from);
    code.bytes(bits);
  }

  /** Rounds to the nearest. NaN, and what is out of range, give the least integer. */
  public void toIntegers(Vector to, Source from) {
    onVectors(PREFIX_66 | MAP_0F | 0x5B, to, vector(0), from); // vcvtps2dq
  }

  public void toFloats(Vector to, Source from) {
    onVectors(MAP_0F | 0x5B, to, vector(0), from); // vcvtdq2ps
  }

  public void squareRoot(Vector to, Vector from) {
    onVectors(MAP_0F | 0x51, to, vector(0), from); // vsqrtps
  }

  /** Sets all bits of the lanes in which a value exceeds 0, and clears the others. */
  public void markPositive(Vector to, Source value) {
    zero(to);
    onVectors(MAP_0F | 0xC2, width == VectorWidth.WIDE ? MASK : to, to, value); // vcmpltps
    code.bytes(0x11);
    if (width == VectorWidth.WIDE) {
      onVectors(PREFIX_F3 | MAP_38 | 0x38, to, vector(0), MASK); // vpmovm2d
    }
  }

  /** Takes each lane from {@code marked} where the mask's is set. */
  public void select(Vector to, Vector mask, Vector marked, Vector unmarked) {
    if (width == VectorWidth.WIDE) {
      onVectors(PREFIX_F3 | MAP_38 | 0x39, MASK, vector(0), mask); // vpmovd2m
      int blend = PREFIX_66 | MAP_38 | 0x65; // vblendmps
      onVectors(blend, to, unmarked, marked, Reading.VECTOR_UNDER_MASK_1);
    } else {
      onVectors(PREFIX_66 | MAP_3A | 0x4A, to, unmarked, marked); // vblendvps
      code.bytes(mask.number << 4);
    }
  }

  /** Takes the lower or the upper two of every four floats of a, then of b. */
  public void pairs(Vector to, boolean upper, Vector a, Vector b) {
    onVectors(MAP_0F | 0xC6, to, a, b); // vshufps
    code.bytes(upper ? 0xEE : 0x44);
  }

  /** Of narrow vectors, takes the lower or the upper half of a, and then of b. */
  public void halves(Vector to, boolean upper, Vector a, Vector b) {
    onVectors(PREFIX_66 | MAP_3A | 0x06, to, a, b); // vperm2f128
    code.bytes(upper ? 0x31 : 0x20);
  }

  /** Of wide vectors, takes two quarters of a, and then the same two of b. */
  public void quarters(Vector to, int first, int second, Vector a, Vector b) {
    onVectors(PREFIX_66 | MAP_3A | 0x23, to, a, b); // vshuff32x4
    code.bytes((first | second << 2) * 0x11);
  }

  /** Marks the first lanes, and returns whether that leaves any out. */
  private boolean mask(int count) {
    if (count < width.lanes) {
      code.bytes(0xB8); // mov eax
      code.word((1 << count) - 1);
      code.bytes(0xC5, 0xF8, 0x92, 0xC8); // kmovw k1, eax
    }
    return count < width.lanes;
  }

  private void onVectors(int opcode, Vector first, Vector second, Source last) {
    onVectors(opcode, first, second, last, Reading.VECTOR);
  }

  private void onVectors(int opcode, Vector first, Vector second, Source last, Reading reading) {
    if (width == VectorWidth.WIDE) {
      code.wide(opcode, first.number, second.number, last, reading);
    } else {
      code.narrow(opcode, first.number, second.number, last);
    }
  }

  private void addMultiple(Pointer pointer, int register, long floats) {
    if (floats != 0) {
      code.general(0x69, RAX, register); // imul
      code.word(distance(Float.BYTES * floats));
      code.general(0x03, pointer.register, RAX); // add
    }
  }

  public void move(Move move) {
    move.floats.forEach((pointer, floats) -> advance(pointer.register, Float.BYTES * floats));
  }

  private void advance(int register, long bytes) {
    if (bytes != 0) {
      code.general(0x81, 0, register); // add
      code.word(distance(bytes));
    }
  }

  private void jumpUnlessZero(int target) {
    code.bytes(0x0F, 0x85);
    code.word(target - code.size() - Integer.BYTES);
  }

  /** Returns what makes the jump land at the next instruction. */
  private Runnable jumpAhead(int... opcode) {
    code.bytes(opcode);
    code.word(0);
    int from = code.size();
    return () -> code.replaceWord(from - Integer.BYTES, code.size() - from);
  }

  private void onStack(int opcode, int field, int offset) {
    code.onMemory(opcode, field, new Address(RSP, offset));
  }

  private static int distance(long bytes) {
    Declined.require(bytes == (int) bytes);
    return (int) bytes;
  }
}
