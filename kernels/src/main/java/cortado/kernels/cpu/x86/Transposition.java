package cortado.kernels.cpu.x86;

import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MIX_HIGH;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MIX_LOW;
import static cortado.kernels.cpu.x86.Assembler.vector;

/** Transposes a square in registers: single floats change places, then pairs, then fours. */
public final class Transposition {
  private Transposition() {}

  /**
   * Takes as many of the first vectors as one has lanes, and spoils all others. Returns the number
   * of the result's first vector.
   */
  public static int write(Assembler code) {
    int side = code.width().lanes;
    for (int i = 0; i < side; i++) {
      code.compute(
          vector(side + i), i % 2 == 0 ? MIX_LOW : MIX_HIGH, vector(i & ~1), vector(i | 1));
    }
    for (int i = 0; i < side; i++) {
      int first = side + (i & ~3) + (i >> 1 & 1);
      code.pairs(vector(i), i % 2 == 1, vector(first), vector(first + 2));
    }
    if (code.width() == VectorWidth.NARROW) {
      for (int i = 0; i < side; i++) {
        code.halves(vector(side + i), i >= 4, vector(i & 3), vector(i | 4));
      }
      return side;
    }
    for (int i = 0; i < side; i++) {
      int odd = i >> 2 & 1;
      code.quarters(vector(side + i), odd, odd + 2, vector(i & ~4), vector(i | 4));
    }
    for (int i = 0; i < side; i++) {
      int odd = i >> 3;
      code.quarters(vector(i), odd, odd + 2, vector(side + (i & ~8)), vector(side + (i | 8)));
    }
    return 0;
  }
}
