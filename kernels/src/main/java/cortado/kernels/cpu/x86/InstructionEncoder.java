package cortado.kernels.cpu.x86;

import cortado.kernels.cpu.x86.Assembler.Address;
import cortado.kernels.cpu.x86.Assembler.Source;
import cortado.kernels.cpu.x86.Assembler.Vector;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;

/** The bytes of x86-64 instructions, as in volume 2 of Intel's Software Developer's Manual. */
final class InstructionEncoder {
  // Above its own byte, a vector instruction's opcode has its map and then its prefix.
  static final int MAP_0F = 0x100;
  static final int MAP_38 = 0x200;
  static final int MAP_3A = 0x300;
  static final int PREFIX_66 = 0x400;
  static final int PREFIX_F3 = 0x800;
  static final int PREFIX_F2 = 0xC00;

  /** The W bit of AVX-512. The forms in AVX2 of the instructions that have it here ignore it. */
  static final int LONG_ELEMENTS = 0x1000;

  static final int RSP = 4;

  /** As the base of an address, this stands for the first byte of the code. */
  static final int START = -1;

  /** What an AVX-512 instruction does with its last operand. */
  enum Reading {
    VECTOR(0, 64),
    VECTOR_UNDER_MASK_1(1, 64),
    VECTOR_UNDER_MASK_1_OR_ZEROS(0x81, 64),
    FLOAT(0, 4),
    FLOAT_IN_EVERY_LANE(0x10, 4);

    private final int flags;
    private final int bytes;

    Reading(int flags, int bytes) {
      this.flags = flags;
      this.bytes = bytes;
    }
  }

  private static final class Written extends ByteArrayOutputStream {
    ByteBuffer view() {
      return ByteBuffer.wrap(buf).order(ByteOrder.LITTLE_ENDIAN);
    }
  }

  private final Written code = new Written();

  int size() {
    return code.size();
  }

  byte[] toByteArray() {
    return code.toByteArray();
  }

  /** An instruction whose opcode ends in the number of its register. */
  void onRegister(int opcode, int register) {
    bytes(0x48 | high(register), opcode | low(register));
  }

  /** An instruction on two 64-bit registers, or on one with more of its opcode in {@code field}. */
  void general(int opcode, int field, int register) {
    bytes(0x48 | (high(field) << 2) | high(register), opcode);
    operand(field, register);
  }

  /** An instruction on a 64-bit register and memory. */
  void general(int opcode, int register, Address address) {
    bytes(0x48 | (high(register) << 2) | high(address.base()), opcode);
    operand(register, address, 1);
  }

  /** Sets a register to the address that lies as many floats past a base as an index says. */
  void addFloats(int to, int base, int index) {
    bytes(0x48 | (high(to) << 2) | (high(index) << 1) | high(base), 0x8D); // lea
    bytes(0x44 | (low(to) << 3), 0x80 | (low(index) << 3) | low(base), 0);
  }

  /** An instruction on 32 bits of memory, with more of its opcode in {@code field}. */
  void onMemory(int opcode, int field, Address address) {
    if (high(address.base()) != 0) {
      bytes(0x41);
    }
    if (opcode > 0xFF) {
      bytes(opcode >> 8);
    }
    bytes(opcode);
    operand(field, address, 1);
  }

  /** The prefix holds the top bits of the registers, and all of the second one, inverted. */
  void narrow(int opcode, int first, int second, Source last) {
    Objects.checkIndex(first | second | register(last), VectorWidth.NARROW.registers);
    bytes(
        0xC4,
        (~first & 8) << 4 | 0x40 | (~register(last) & 8) << 2 | (opcode >> 8 & 3),
        (~second & 15) << 3 | 4 | (opcode >> 10 & 3),
        opcode);
    operand(first, last, 1);
  }

  /** Likewise, with a fifth bit for each register. */
  void wide(int opcode, int first, int second, Source last, Reading reading) {
    bytes(
        0x62,
        (~first & 8) << 4 | (~register(last) & 24) << 2 | (~first & 16) | (opcode >> 8 & 3),
        (opcode & LONG_ELEMENTS) >> 5 | (~second & 15) << 3 | 4 | (opcode >> 10 & 3),
        0x40 | (~second & 16) >> 1 | reading.flags,
        opcode);
    operand(first, last, reading.bytes);
  }

  void word(int value) {
    bytes(value, value >> 8, value >> 16, value >> 24);
  }

  void replaceWord(int at, int value) {
    code.view().putInt(at, value);
  }

  /** Writes the lowest byte of each value. */
  void bytes(int... values) {
    for (int value : values) {
      code.write(value);
    }
  }

  /**
   * An instruction that counts from {@link #START} has to end here, because the processor counts
   * from its end.
   *
   * @param unit what a distance of one byte counts
   */
  private void operand(int field, Source source, int unit) {
    if (!(source instanceof Address address)) {
      operand(field, register(source));
    } else if (address.base() == START) {
      bytes(low(field) << 3 | 5);
      word(address.bytes() - size() - Integer.BYTES);
    } else {
      boolean near = address.bytes() == (byte) (address.bytes() / unit) * unit;
      bytes((near ? 0x40 : 0x80) | (low(field) << 3) | low(address.base()));
      if (low(address.base()) == RSP) {
        bytes(0x24);
      }
      if (near) {
        bytes(address.bytes() / unit);
      } else {
        word(address.bytes());
      }
    }
  }

  private void operand(int field, int register) {
    bytes(0xC0 | (low(field) << 3) | low(register));
  }

  private static int register(Source source) {
    return source instanceof Vector v ? v.number() : Math.max(((Address) source).base(), 0);
  }

  /** A register's top bit goes into a prefix, and the other three into a later byte. */
  private static int high(int register) {
    return register >> 3;
  }

  private static int low(int register) {
    return register & 7;
  }
}
