package cortado.runtime.optim;

import static cortado.kernels.UnaryFunction.Kind.AFFINE;
import static cortado.kernels.UnaryFunction.Kind.CLIP;
import static cortado.kernels.UnaryFunction.Kind.POWER;

import cortado.kernels.BinaryFunction;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Finds the factor that scales a gradient down to a length, if it is longer. */
final class Clipping {
  private static final int COLUMNS = 1024;
  private static final int BLOCK_ROWS = 4096;

  private Clipping() {}

  /**
   * Adds the squares in columns first, which vector units can do, and a block at a time, so that
   * they need no room as large as the gradient.
   */
  static List<Op> squaredLength(Tensor g, Workspace workspace, Tensor cell) {
    int rows = g.count() / COLUMNS;
    int blocks = (rows + BLOCK_ROWS - 1) / BLOCK_ROWS;
    int rest = g.count() % COLUMNS;
    Tensor sums = workspace.vector("sums of squares", blocks * COLUMNS + rest);
    List<Op> ops = new ArrayList<>();
    for (int block = 0; block < blocks; block++) {
      int own = Math.min(BLOCK_ROWS, rows - block * BLOCK_ROWS);
      Tensor part = g.slice(0, block * BLOCK_ROWS * COLUMNS, own * COLUMNS);
      Tensor squares =
          workspace
              .vector("squares", Math.min(BLOCK_ROWS, rows) * COLUMNS)
              .slice(0, 0, part.count());
      ops.add(new Op.Binary(BinaryFunction.MULTIPLY, part, part, squares));
      ops.add(
          new Op.Sum(
              squares.reshape(Shape.of(own, COLUMNS)),
              sums.slice(0, block * COLUMNS, COLUMNS).reshape(Shape.of(1, COLUMNS))));
    }
    if (rest > 0) {
      Tensor part = g.slice(0, rows * COLUMNS, rest);
      ops.add(
          new Op.Binary(
              BinaryFunction.MULTIPLY, part, part, sums.slice(0, blocks * COLUMNS, rest)));
    }
    ops.add(new Op.Sum(sums, cell));
    return ops;
  }

  /** {@code cell = 1 / max(sqrt(cell) / limit, 1)}, which also holds for an infinite limit. */
  static List<Op> toFactor(Tensor cell, float limit) {
    return Stream.of(
            POWER.of(0.5f),
            AFFINE.of(1 / Math.max(limit, Float.MIN_NORMAL)),
            CLIP.of(1, Float.POSITIVE_INFINITY),
            POWER.of(-1))
        .<Op>map(f -> new Op.Unary(f, cell, cell))
        .toList();
  }
}
