package cortado.kernels.cpu.x86;

import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD_LONGS;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.AND;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MIX_LOW;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MULTIPLY;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MULTIPLY_TO_LONGS;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.OR;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.XOR;
import static cortado.kernels.cpu.x86.Assembler.vector;

import cortado.kernels.cpu.x86.Assembler.Address;
import cortado.kernels.cpu.x86.Assembler.Shift;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.portable.Draws;
import java.util.List;

/** Writes the code of {@link Draws#uniform} for a vector of indices. */
public final class VectorDraws {
  private VectorDraws() {}

  /** Fills a vector with the {@link Draws#stream} that a word holds. Spoils the next vector. */
  public static void loadStream(Assembler code, Vector to, Address word) {
    Vector upper = vector(to.number() + 1);
    code.broadcast(to, word);
    code.broadcast(upper, new Address(word.base(), word.bytes() + Integer.BYTES));
    code.compute(to, MIX_LOW, to, upper);
  }

  /** Takes the lowest 31 bits of each index. Spoils the three vectors after the result. */
  public static void uniform(Assembler code, Vector to, Vector stream, Vector indices) {
    Vector odd = vector(to.number() + 1);
    Vector a = vector(to.number() + 2);
    Vector b = vector(to.number() + 3);
    Address index = code.bits(lane -> lane % 2 == 0 ? Integer.MAX_VALUE : 0);
    code.shift(odd, Shift.LONGS_RIGHT, indices, Integer.SIZE);
    code.compute(odd, AND, odd, index);
    code.compute(to, AND, indices, index);
    for (Vector z : List.of(to, odd)) {
      multiply(code, z, Draws.GAMMA, a, b);
      code.compute(z, ADD_LONGS, z, stream);
      code.shift(a, Shift.LONGS_RIGHT, z, 30);
      code.compute(z, XOR, z, a);
      multiply(code, z, Draws.FIRST_FACTOR, a, b);
      code.shift(a, Shift.LONGS_RIGHT, z, 27);
      code.compute(z, XOR, z, a);
      multiply(code, z, Draws.SECOND_FACTOR, a, b);
      // The last step of the mixing changes none of these bits.
      code.shift(z, Shift.LONGS_RIGHT, z, 41);
    }
    code.shift(odd, Shift.LONGS_LEFT, odd, Integer.SIZE);
    code.compute(to, OR, to, odd);
    code.toFloats(to, to);
    code.compute(to, ADD, to, code.constant(0.5));
    code.compute(to, MULTIPLY, to, code.constant(0x1p-23));
  }

  /** AVX2 multiplies only the halves of longs. */
  private static void multiply(Assembler code, Vector z, long factor, Vector a, Vector b) {
    code.shift(a, Shift.LONGS_RIGHT, z, Integer.SIZE);
    code.compute(a, MULTIPLY_TO_LONGS, a, code.bits((int) factor));
    code.compute(b, MULTIPLY_TO_LONGS, z, code.bits((int) (factor >>> Integer.SIZE)));
    code.compute(a, ADD_LONGS, a, b);
    code.shift(a, Shift.LONGS_LEFT, a, Integer.SIZE);
    code.compute(z, MULTIPLY_TO_LONGS, z, code.bits((int) factor));
    code.compute(z, ADD_LONGS, z, a);
  }
}
