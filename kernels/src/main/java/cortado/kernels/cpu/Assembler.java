package cortado.kernels.cpu;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;

/**
 * Writes one x86-64 function with AVX2 and FMA instructions, for loops whose shapes and addresses
 * are all known. The JVM cannot vectorise over native memory, so this does as oneDNN does.
 *
 * <p>The function is {@code f(scratch, first, count, share)} under System V's convention. It is one
 * thread's share of an operation: {@code count} pieces from number {@code first}. All offsets count
 * floats.
 */
final class Assembler {
  static final int LANES = 8;
  static final int VECTORS = 16;

  /** The last operand of an instruction. */
  sealed interface Source {}

  /** A register of eight floats. */
  record Vector(int number) implements Source {}

  record Address(int base, int bytes) implements Source {}

  /** A register that holds an address. */
  record Pointer(int register) {
    Address at(long floats) {
      return new Address(register, narrow(Float.BYTES * floats));
    }
  }

  /** How far some pointers go in each turn of a loop. */
  record Move(Map<Pointer, Long> floats) {
    static Move of(Pointer pointer, long floats) {
      return new Move(Map.of(pointer, floats));
    }

    Move and(Pointer pointer, long step) {
      return and(of(pointer, step));
    }

    Move and(Move other) {
      Map<Pointer, Long> both = new LinkedHashMap<>(floats);
      both.putAll(other.floats);
      return new Move(both);
    }
  }

  /** {@code to = a op b}, or for the fused ones {@code to = to op a b}. */
  enum Arithmetic {
    ADD(0x58),
    SUBTRACT(0x5C),
    MULTIPLY(0x59),
    DIVIDE(0x5E),
    /** Both give b if either is NaN. */
    MIN(0x5D),
    MAX(0x5F),
    AND(0x54),
    XOR(0x57),
    /** Interleaves the lower or the upper two floats of each half. */
    MIX_LOW(0x14),
    MIX_HIGH(0x15),
    ADD_PRODUCT(MAP_38 | 0xB8),
    SUBTRACT_PRODUCT(MAP_38 | 0xBC);

    private final int opcode;

    Arithmetic(int opcode) {
      this.opcode = opcode;
    }
  }

  // Above its own byte, an opcode names one of the maps that follow the prefix 66 0F.
  private static final int MAP_38 = 0x100;
  private static final int MAP_3A = 0x200;

  private static final int RAX = 0;
  private static final int SHARE = 1;
  private static final int COUNT = 2;
  private static final int RSP = 4;
  private static final int RBP = 5;
  private static final int FIRST = 6;
  private static final int SCRATCH = 7;
  private static final int CONSTANTS = -1;
  private static final List<Integer> POINTERS = List.of(3, 8, 9, 10, 11, 12, 13, 14, 15);
  private static final List<Integer> CALLEE_SAVED = List.of(RBP, 3, 12, 13, 14, 15);

  // The frame holds two words for the rounding mode, the loop counters, and spare vectors.
  private static final int COUNTERS_AT = 8;
  private static final int SPARES_AT = 128;
  private static final int FRAME_BYTES = 2048;

  /** Masks every exception, as usual, and treats denormal inputs and results as 0. */
  private static final int FLUSHING_MODE = 0x9FC0;

  private final ByteArrayOutputStream code = new ByteArrayOutputStream();
  private final List<Float> constants = new ArrayList<>();
  private final Map<Pointer, Long> perPiece = new LinkedHashMap<>();
  private int depth;

  /** The constants come first, so that each instruction knows its distance from them. */
  static final int ENTRY = 2048;

  Assembler() {
    CALLEE_SAVED.forEach(register -> bytes(0x40 | high(register), 0x50 | low(register))); // push
    general(0x8B, RBP, RSP); // mov
    general(0x81, 4, RSP); // and
    word(-64);
    advance(RSP, -FRAME_BYTES);
    onStack(0x0FAE, 3, 0); // stmxcsr
    onStack(0xC7, 0, 4); // mov
    word(FLUSHING_MODE);
    onStack(0x0FAE, 2, 4); // ldmxcsr
  }

  /** Returns the constants and then, from {@link #ENTRY}, the finished function. */
  byte[] finish() {
    onStack(0x0FAE, 2, 0); // ldmxcsr
    bytes(0xC5, 0xF8, 0x77); // vzeroupper
    general(0x8B, RSP, RBP); // mov
    for (int i = CALLEE_SAVED.size() - 1; i >= 0; i--) {
      bytes(0x40 | high(CALLEE_SAVED.get(i)), 0x58 | low(CALLEE_SAVED.get(i))); // pop
    }
    bytes(0xC3); // ret
    ByteBuffer all = ByteBuffer.allocate(ENTRY + code.size()).order(ByteOrder.LITTLE_ENDIAN);
    constants.forEach(value -> IntStream.range(0, LANES).forEach(lane -> all.putFloat(value)));
    return all.put(ENTRY, code.toByteArray()).array();
  }

  // Pointers and loops.

  /** Points at a place that all pieces share. */
  Pointer pointer(Place place) {
    return pointer(place, 0);
  }

  /** Points at the current piece's part of a place, and at this share's own if it has one. */
  Pointer pointer(Place place, long floatsPerPiece) {
    var pointer = new Pointer(POINTERS.get(perPiece.size()));
    bytes(0x48 | high(pointer.register), 0xB8 | low(pointer.register)); // mov
    word((int) place.bytes());
    word((int) (place.bytes() >>> Integer.SIZE));
    if (place.inScratch()) {
      general(0x03, pointer.register, SCRATCH); // add
    }
    addMultiple(pointer, FIRST, floatsPerPiece);
    addMultiple(pointer, SHARE, place.floatsPerShare());
    perPiece.put(pointer, floatsPerPiece);
    return pointer;
  }

  /** Points at the share's own copy of a place, and fills that with zeros. */
  Pointer cleared(Place place) {
    Pointer own = pointer(place);
    zero(vector(0));
    repeat(
        (int) (place.floatsPerShare() / LANES),
        Move.of(own, LANES),
        () -> store(own.at(0), vector(0)));
    return own;
  }

  /** Runs the body for each of the share's pieces, of which there is at least one. */
  void eachPiece(Runnable body) {
    int start = code.size();
    body.run();
    move(new Move(perPiece), 1);
    general(0xFF, 1, COUNT); // dec
    jumpUnlessZero(start);
  }

  /** Runs the body so many times, and leaves the pointers where they were. */
  void repeat(int times, Move move, Runnable body) {
    if (times == 1) {
      body.run();
    } else if (times > 1) {
      int counter = COUNTERS_AT + Integer.BYTES * depth++;
      onStack(0xC7, 0, counter); // mov
      word(times);
      int start = code.size();
      body.run();
      move(move, 1);
      onStack(0xFF, 1, counter); // dec
      jumpUnlessZero(start);
      move(move, -times);
      depth--;
    }
  }

  /** Runs the body once, with the pointers moved. */
  void moved(Move move, Runnable body) {
    move(move, 1);
    body.run();
    move(move, -1);
  }

  // Vectors.

  static Vector vector(int number) {
    return new Vector(Objects.checkIndex(number, VECTORS));
  }

  /** Returns eight copies of a number. */
  Address constant(double value) {
    if (!constants.contains((float) value)) {
      constants.add((float) value);
    }
    int index = constants.indexOf((float) value);
    return new Address(CONSTANTS, Objects.checkIndex(index * LANES * Float.BYTES, ENTRY));
  }

  /** Returns room for a vector on the stack. */
  Address spare(int index) {
    return new Address(
        RSP, Objects.checkIndex(SPARES_AT + index * LANES * Float.BYTES, FRAME_BYTES));
  }

  void load(Vector to, Source from) {
    vex(0x10, to, vector(0), from); // vmovups
  }

  void store(Address to, Vector from) {
    vex(0x11, from, vector(0), to); // vmovups
  }

  void broadcast(Vector to, Address from) {
    vex(MAP_38 | 0x18, to, vector(0), from); // vbroadcastss
  }

  /** Asks for so many floats to be brought to the second cache. No address can make it fail. */
  void prefetch(Pointer pointer, long from, long floats) {
    for (long at = 0; at < floats; at += 2 * LANES) {
      bytes(0x40 | high(pointer.register), 0x0F, 0x18); // prefetcht1
      operand(2, pointer.at(from + at));
    }
  }

  void zero(Vector vector) {
    compute(vector, Arithmetic.XOR, vector, vector);
  }

  void compute(Vector to, Arithmetic operation, Vector a, Source b) {
    vex(operation.opcode, to, a, b);
  }

  void squareRoot(Vector to, Vector from) {
    vex(0x51, to, vector(0), from); // vsqrtps
  }

  /** Sets all bits of the lanes in which a value exceeds 0, and clears the others. */
  void markPositive(Vector to, Source value) {
    zero(to);
    vex(0xC2, to, to, value); // vcmpltps
    bytes(0x11);
  }

  /** Takes each lane from {@code marked} where the mask's is set. */
  void select(Vector to, Vector mask, Vector marked, Vector unmarked) {
    vex(MAP_3A | 0x4A, to, unmarked, marked); // vblendvps
    bytes(mask.number << 4);
  }

  /** Takes the lower or the upper two floats of each half of a, and then of b. */
  void pairs(Vector to, boolean upper, Vector a, Vector b) {
    vex(0xC6, to, a, b); // vshufps
    bytes(upper ? 0xEE : 0x44);
  }

  /** Takes the lower or the upper half of a, and then of b. */
  void halves(Vector to, boolean upper, Vector a, Vector b) {
    vex(MAP_3A | 0x06, to, a, b); // vperm2f128
    bytes(upper ? 0x31 : 0x20);
  }

  // Encoding, as in volume 2 of Intel's Software Developer's Manual.

  private void addMultiple(Pointer pointer, int register, long floats) {
    if (floats != 0) {
      general(0x69, RAX, register); // imul
      word(narrow(Float.BYTES * floats));
      general(0x03, pointer.register, RAX); // add
    }
  }

  private void move(Move move, long times) {
    move.floats.forEach(
        (pointer, floats) -> advance(pointer.register, Float.BYTES * floats * times));
  }

  private void advance(int register, long distance) {
    if (distance != 0) {
      general(0x81, 0, register); // add
      word(narrow(distance));
    }
  }

  private void jumpUnlessZero(int target) {
    bytes(0x0F, 0x85);
    word(target - code.size() - Integer.BYTES);
  }

  /** An instruction on two 64-bit registers, or on one with more of its opcode in {@code field}. */
  private void general(int opcode, int field, int register) {
    bytes(
        0x48 | (high(field) << 2) | high(register),
        opcode,
        0xC0 | (low(field) << 3) | low(register));
  }

  private void onStack(int opcode, int field, int offset) {
    if (opcode > 0xFF) {
      bytes(opcode >> 8);
    }
    bytes(opcode & 0xFF);
    operand(field, new Address(RSP, offset));
  }

  /** The prefix holds the top bits of the registers, and all of the second one, inverted. */
  private void vex(int opcode, Vector first, Vector second, Source last) {
    int map = opcode >> 8;
    int base = last instanceof Vector v ? v.number : Math.max(((Address) last).base, 0);
    bytes(
        0xC4,
        (~first.number & 8) << 4 | 0x40 | (~base & 8) << 2 | (map + 1),
        (~second.number & 15) << 3 | 4 | (map > 0 ? 1 : 0),
        opcode & 0xFF);
    if (last instanceof Address address) {
      operand(low(first.number), address);
    } else {
      bytes(0xC0 | (low(first.number) << 3) | low(base));
    }
  }

  /**
   * An instruction that reads a constant has to end here, because its distance counts from the end.
   */
  private void operand(int field, Address address) {
    if (address.base == CONSTANTS) {
      bytes(field << 3 | 5);
      word(address.bytes - ENTRY - code.size() - Integer.BYTES);
      return;
    }
    boolean near = address.bytes == (byte) address.bytes;
    bytes((near ? 0x40 : 0x80) | (field << 3) | low(address.base));
    if (low(address.base) == RSP) {
      bytes(0x24);
    }
    if (near) {
      bytes(address.bytes);
    } else {
      word(address.bytes);
    }
  }

  private void word(int value) {
    bytes(value, value >> 8, value >> 16, value >> 24);
  }

  private void bytes(int... values) {
    IntStream.of(values).forEach(code::write);
  }

  /** A register's top bit goes into a prefix, and the other three into a later byte. */
  private static int high(int register) {
    return register >> 3;
  }

  private static int low(int register) {
    return register & 7;
  }

  private static int narrow(long bytes) {
    Recipe.require(bytes == (int) bytes);
    return (int) bytes;
  }
}
