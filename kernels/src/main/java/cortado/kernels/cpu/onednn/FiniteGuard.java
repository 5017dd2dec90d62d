package cortado.kernels.cpu.onednn;

import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD_PRODUCT;
import static cortado.kernels.cpu.x86.Assembler.vector;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.loops.ChunkedReductions;
import cortado.kernels.cpu.loops.TunedLoops;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.Routine;
import cortado.kernels.cpu.x86.VectorWidth;
import cortado.kernels.portable.HostMemory;
import cortado.kernels.portable.Loop;
import java.nio.FloatBuffer;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/**
 * Stands behind oneDNN's softmax and max pooling, which make a number of a NaN. It adds up 0 x over
 * their input, which is NaN unless all of x is finite, and in that case runs a Java loop.
 */
final class FiniteGuard {
  private static final int LANES = VectorWidth.NARROW.lanes;

  /** So many sums hide the latency of an addition. A piece has a vector for each. */
  private static final int SUMS = 8;

  private static final int PIECE = SUMS * LANES;
  private static final Vector ZERO = vector(SUMS);

  private FiniteGuard() {}

  /** Appends a check of a dense tensor, and an operation that runs only if that fails. */
  static void redoUnlessFinite(Recipe recipe, Tensor x, Op op) {
    int pieces = Routine.USABLE ? x.count() / PIECE : 0;
    BooleanSupplier piecesAreFinite = pieces == 0 ? () -> true : scan(recipe, x, pieces);
    FloatBuffer values = HostMemory.of(x);
    Loop loop = TunedLoops.of(op);
    recipe.then(
        () -> {
          if (!piecesAreFinite.getAsBoolean()
              || !ChunkedReductions.isFinite(values, pieces * PIECE, x.count())) {
            recipe.pool().run(loop);
          }
        });
  }

  private static BooleanSupplier scan(Recipe recipe, Tensor x, int pieces) {
    int shares = recipe.shares(pieces, x.count() / 4);
    Location totals = recipe.scratch(LANES, shares);
    recipe.generate(
        pieces,
        shares,
        code -> {
          Pointer values = code.pointer(Location.of(x), PIECE);
          Pointer total = code.pointer(totals);
          IntStream.rangeClosed(0, SUMS).forEach(v -> code.zero(vector(v)));
          code.eachPiece(
              () -> {
                for (int v = 0; v < SUMS; v++) {
                  code.compute(vector(v), ADD_PRODUCT, ZERO, values.at((long) v * LANES));
                }
              });
          IntStream.range(0, SUMS).forEach(v -> code.compute(ZERO, ADD, ZERO, vector(v)));
          code.store(total.at(0), ZERO);
        });
    int stride = (int) totals.floatsPerShare();
    return () -> {
      FloatBuffer sums = recipe.floats(totals);
      for (int from = 0; from < shares * stride; from += stride) {
        if (!ChunkedReductions.isFinite(sums, from, from + LANES)) {
          return false;
        }
      }
      return true;
    };
  }
}
