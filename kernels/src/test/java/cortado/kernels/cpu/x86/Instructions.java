package cortado.kernels.cpu.x86;

import static cortado.kernels.cpu.x86.Assembler.vector;
import static cortado.kernels.cpu.x86.VectorWidth.WIDE;

import cortado.kernels.cpu.x86.Assembler.Address;
import cortado.kernels.cpu.x86.Assembler.Arithmetic;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Shift;
import cortado.kernels.cpu.x86.Assembler.Vector;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Every form that the assembler writes, and what it should mean in Intel's syntax. */
final class Instructions {
  /** A jump's target counts from the case's first byte. */
  record Case(String method, VectorWidth width, String text, Consumer<Assembler> writer) {
    /** Returns what it adds between a function's start and its end. */
    byte[] bytes() {
      byte[] empty = new Assembler().finish();
      var code = new Assembler();
      code.using(width, () -> writer.accept(code));
      byte[] all = code.finish();
      return Arrays.copyOfRange(all, empty.length - END_BYTES, all.length - END_BYTES);
    }
  }

  static final int END_BYTES = 24;

  private static final List<String> GENERAL =
      List.of("rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15".split(" "));
  private static final Pointer RBX = new Pointer(3);
  private static final Pointer R12 = new Pointer(12);
  private static final Pointer R13 = new Pointer(13);
  private static final Set<Arithmetic> ONLY_WIDE =
      Set.of(
          Arithmetic.PERMUTE_HALVES,
          Arithmetic.TO_BFLOAT16,
          Arithmetic.ADD_BFLOAT16_PAIRS,
          Arithmetic.ADD_BYTE_QUADS);

  private final List<Case> cases = new ArrayList<>();
  private final VectorWidth width;

  // A text calls these X, Y and Z.
  private final Vector x;
  private final Vector y;
  private final Vector z;

  private Instructions(VectorWidth width) {
    this.width = width;
    x = vector(width == WIDE ? 17 : 9);
    y = vector(width == WIDE ? 10 : 2);
    z = vector(width == WIDE ? 28 : 12);
    arithmetic();
    registers();
    addresses();
    vectors();
    if (width == WIDE) {
      wideVectors();
    } else {
      narrowVectors();
      pointers();
      loops();
    }
  }

  static List<Case> all() {
    return Stream.of(VectorWidth.values())
        .flatMap(width -> new Instructions(width).cases.stream())
        .toList();
  }

  private static String mnemonic(Arithmetic operation) {
    return switch (operation) {
      case ADD -> "vaddps";
      case SUBTRACT -> "vsubps";
      case MULTIPLY -> "vmulps";
      case DIVIDE -> "vdivps";
      case MIN -> "vminps";
      case MAX -> "vmaxps";
      case AND -> "vandps";
      case OR -> "vorps";
      case XOR -> "vxorps";
      case MIX_LOW -> "vunpcklps";
      case MIX_HIGH -> "vunpckhps";
      case ADD_PRODUCT -> "vfmadd231ps";
      case SUBTRACT_PRODUCT -> "vfnmadd231ps";
      case SCALE_AND_ADD -> "vfmadd213ps";
      case PERMUTE -> "vpermps";
      case ADD_INTEGERS -> "vpaddd";
      case SUBTRACT_INTEGERS -> "vpsubd";
      case MAX_INTEGERS -> "vpmaxsd";
      case ADD_LONGS -> "vpaddq";
      case MULTIPLY_TO_LONGS -> "vpmuludq";
      case MULTIPLY_SHORT_PAIRS -> "vpmaddwd";
      case PACK_TO_SHORTS -> "vpackssdw";
      case PACK_TO_BYTES -> "vpacksswb";
      case PERMUTE_HALVES -> "vpermw";
      case TO_BFLOAT16 -> "vcvtne2ps2bf16";
      case ADD_BFLOAT16_PAIRS -> "vdpbf16ps";
      case ADD_BYTE_QUADS -> "vpdpbusd";
    };
  }

  private static String mnemonic(Shift shift) {
    return switch (shift) {
      case LEFT -> "vpslld";
      case RIGHT -> "vpsrld";
      case LONGS_LEFT -> "vpsllq";
      case LONGS_RIGHT -> "vpsrlq";
    };
  }

  private void arithmetic() {
    for (Arithmetic op : Arithmetic.values()) {
      if (width == WIDE || !ONLY_WIDE.contains(op)) {
        add("compute", mnemonic(op) + " X,Y,Z", c -> c.compute(x, op, y, z));
        add("compute", mnemonic(op) + " Y,Z,[r12+0x40]", c -> c.compute(y, op, z, R12.at(16)));
      }
    }
    for (Shift shift : Shift.values()) {
      add("shift", mnemonic(shift) + " X,Z,0x10", c -> c.shift(x, shift, z, 16));
    }
  }

  /** Each bit of each operand's number alone, and all of them. */
  private void registers() {
    int last = width.registers - 1;
    for (int n : new int[] {1, 2, 4, 8, 16, last}) {
      if (n <= last) {
        for (int place = 0; place < 3; place++) {
          Vector[] v = {vector(0), vector(0), vector(0)};
          v[place] = vector(n);
          add(
              "compute",
              "vaddps %s,%s,%s".formatted(name(v[0]), name(v[1]), name(v[2])),
              c -> c.compute(v[0], Arithmetic.ADD, v[1], v[2]));
        }
      }
    }
  }

  /** One byte holds 128 distances to each side. In AVX-512 they count the operand's size. */
  private void addresses() {
    for (int base = 0; base < GENERAL.size(); base++) {
      var place = new Address(base, 0);
      add("load", "vmovups X," + name(place), c -> c.load(x, place));
    }
    for (int bytes :
        new int[] {
          4, 124, 128, -128, -132, 508, 512, -512, -516, 8128, 8192, -8192, -8256, 1 << 30
        }) {
      var place = new Address(12, bytes);
      add("store", "vmovups " + name(place) + ",X", c -> c.store(place, x));
      add("broadcast", "vbroadcastss X," + name(place), c -> c.broadcast(x, place));
    }
    add("spare", "vmovups X,[rsp+0x100]", c -> c.load(x, c.spare(2)));
  }

  private void vectors() {
    String first = name(vector(0));
    add("load", "vmovups X,Z", c -> c.load(x, z));
    add(
        "copy",
        "vmovups %s,[r13+0x0]; vmovups [rbx-0x40],%s".formatted(first, first),
        c -> c.copy(RBX.at(-16), R13.at(0)));
    add("zero", "vxorps X,X,X", c -> c.zero(x));
    add("squareRoot", "vsqrtps X,Z", c -> c.squareRoot(x, z));
    add("toIntegers", "vcvtps2dq X,Z", c -> c.toIntegers(x, z));
    add("toIntegers", "vcvtps2dq X,[rbx+0x80]", c -> c.toIntegers(x, RBX.at(32)));
    add("toFloats", "vcvtdq2ps X,Z", c -> c.toFloats(x, z));
    add("toFloats", "vcvtdq2ps X,[rbx+0x80]", c -> c.toFloats(x, RBX.at(32)));
    add("pairs", "vshufps X,Y,Z,0x44", c -> c.pairs(x, false, y, z));
    add("pairs", "vshufps X,Y,Z,0xee", c -> c.pairs(x, true, y, z));
  }

  private void narrowVectors() {
    add(
        "addScaled",
        "vbroadcastss Z,[r13+0x8]; vfmadd231ps X,Y,Z",
        c -> c.addScaled(x, y, R13.at(2), z));
    add(
        "markPositive",
        "vxorps X,X,X; vcmplt_oqps X,X,[r12+0x40]",
        c -> c.markPositive(x, R12.at(16)));
    add("select", "vblendvps X,Z,Y,ymm15", c -> c.select(x, vector(15), y, z));
    add("halves", "vperm2f128 X,Y,Z,0x20", c -> c.halves(x, false, y, z));
    add("halves", "vperm2f128 X,Y,Z,0x31", c -> c.halves(x, true, y, z));
  }

  private void wideVectors() {
    add("addScaled", "vfmadd231ps X,Y,BCST [r13+0x1fc]", c -> c.addScaled(x, y, R13.at(127), z));
    add("addScaled", "vfmadd231ps X,Y,BCST [r13+0x200]", c -> c.addScaled(x, y, R13.at(128), z));
    add(
        "markPositive",
        "vxorps X,X,X; vcmplt_oqps k1,X,[r12+0x40]; vpmovm2d X,k1",
        c -> c.markPositive(x, R12.at(16)));
    add("select", "vpmovd2m k1,zmm31; vblendmps X{k1},Z,Y", c -> c.select(x, vector(31), y, z));
    add("quarters", "vshuff32x4 X,Y,Z,0xdd", c -> c.quarters(x, 1, 3, y, z));
    add(
        "loadFirst",
        "mov eax,0x7fff; kmovw k1,eax; vmovups X{k1}{z},[rbx+0x40]",
        c -> c.loadFirst(x, RBX.at(16), 15));
    add("loadFirst", "vmovups X,[rbx+0x40]", c -> c.loadFirst(x, RBX.at(16), 16));
    add("loadFirst", "vxorps X,X,X", c -> c.loadFirst(x, RBX.at(16), 0));
    add(
        "storeFirst",
        "mov eax,0x7; kmovw k1,eax; vmovups [rbx+0x40]{k1},X",
        c -> c.storeFirst(RBX.at(16), x, 3));
    add("storeFirst", "vmovups [rbx+0x40],X", c -> c.storeFirst(RBX.at(16), x, 16));
  }

  private void pointers() {
    add(
        "pointer",
        "movabs rbx,0x123456789abc; movabs r8,0x40; add r8,rdi; imul rax,rsi,0x1c; add r8,rax;"
            + " imul rax,rcx,0x400; add r8,rax",
        c -> {
          c.pointer(new Location(0x123456789abcL, false, 0));
          c.pointer(new Location(64, true, 256), 7);
        });
    add(
        "arguments",
        "movabs rbx,0x0; add rbx,rdi; imul rax,rsi,0x18; add rbx,rax",
        c -> c.arguments(3));
    add(
        "cleared",
        "movabs rbx,0x0; add rbx,rdi; imul rax,rcx,0x20; add rbx,rax; vxorps ymm0,ymm0,ymm0;"
            + " vmovups [rbx+0x0],ymm0",
        c -> c.cleared(new Location(0, true, 8)));
    add("point", "lea r13,[r12-0x400]", c -> c.point(R13, R12.at(-256)));
    add("follow", "mov rbx,[r13+0x10]", c -> c.follow(RBX, R13.word(2)));
    add("follow", "mov r12,[rbx+0x80]", c -> c.follow(R12, RBX.word(16)));
    add(
        "move",
        "add r12,0x14; add rbx,0xfffffffffffffffc",
        c -> c.move(Move.of(R12, 5).and(R13, 0).and(RBX, -1)));
    add(
        "moved",
        "add r13,0x8; add r13,0xfffffffffffffff8",
        c -> c.moved(Move.of(R13, 2), () -> {}));
    add(
        "copyFloat",
        "mov eax,[r12+0x4]; mov [rbx+0x400],eax",
        c -> c.copyFloat(RBX.at(256), R12.at(1)));
    add("prefetch", "prefetcht1 [r12+0x44]; prefetcht1 [r12+0x84]", c -> c.prefetch(R12, 17, 17));
    add("prefetchNear", "prefetcht0 [r13+0x100]", c -> c.prefetchNear(R13.at(64)));
    add("prefetch", "prefetcht1 [rbx+0x0]", c -> c.prefetch(RBX, 0, 1));
  }

  private void loops() {
    String body = "vxorps ymm1,ymm1,ymm1";
    add(
        "repeat",
        "mov [rsp+0x8],0x3; mov [rsp+0xc],0x2; BODY; add r13,0x20; dec [rsp+0xc]; jne 0x10;"
                .replace("BODY", body)
            + " add r13,0xffffffffffffffc0; dec [rsp+0x8]; jne 0x8",
        c -> c.repeat(3, Move.NONE, () -> c.repeat(2, Move.of(R13, 8), () -> c.zero(vector(1)))));
    add(
        "repeat",
        "mov eax,[r13+0x8]; mov [rsp+0x8],eax; test eax,eax; jle 0x25; add rbx,0x4;"
            + " sub [rsp+0x8],0x10; jg 0x10",
        c -> c.repeat(R13.word(1), 16, Move.of(RBX, 1), () -> {}));
    add("eachPiece", body + "; dec rdx; jne 0x0", c -> c.eachPiece(() -> c.zero(vector(1))));
    add(
        "eachPart",
        "cmp rsi,0x2; jne 0x17; "
            + body
            + "; jmp 0x1c; vxorps ymm4,ymm4,ymm4; add rsi,0x1;"
            + " dec rdx; jne 0x0",
        c -> c.eachPart(9, 4, size -> c.zero(vector(size))));
    String mark =
        "vxorps ymm0,ymm0,ymm0; vcmpneqps ymm0,ymm0,[r12+%s]; vmovmskps eax,ymm0; shl rax,%s;"
            + " or rcx,rax; ";
    add(
        "markNonzero",
        "xor rcx,rcx; "
            + mark.formatted("0x0", "0x0")
            + mark.formatted("0xc", "0x3")
            + "mov [r13+0x100],rcx",
        c -> c.markNonzero(R13.at(64), R12, 11));
    add(
        "eachMarked",
        "mov rcx,[rbx+0x20]; test rcx,rcx; je 0x3a; tzcnt rax,rcx; lea rdi,[r13+rax*4+0x0];"
            + " imul rax,rax,0x60; add rax,r12; vmovups ymm0,[rdi+0x0]; vmovups [rax+0x4],ymm0;"
            + " lea rax,[rcx-0x1]; and rcx,rax; jne 0xd",
        c -> c.eachMarked(RBX.at(8), R13, R12, 24, (value, row) -> c.copy(row.at(1), value)));
  }

  private void add(String method, String text, Consumer<Assembler> writer) {
    String named = text.replace("X", name(x)).replace("Y", name(y)).replace("Z", name(z));
    cases.add(new Case(method, width, named, writer));
  }

  private String name(Vector vector) {
    return (width == WIDE ? "zmm" : "ymm") + vector.number();
  }

  private static String name(Address place) {
    return "[%s%s0x%x]"
        .formatted(
            GENERAL.get(place.base()), place.bytes() < 0 ? "-" : "+", Math.abs(place.bytes()));
  }
}
