package cortado.kernels.cpu.routines;

import static cortado.kernels.cpu.x86.Assembler.vector;

import cortado.kernels.Tensor;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Transposition;
import cortado.kernels.cpu.x86.VectorRow;
import cortado.kernels.cpu.x86.VectorWidth;

/** Writes the code that copies some columns of a matrix into one run of memory, row by row. */
final class PanelCopy {
  /** The side of the squares in which a matrix is transposed, so it needs as many rows. */
  static final int SIDE = VectorWidth.NARROW.lanes;

  private PanelCopy() {}

  /** The matrix gives only its height and strides. {@code from} points at the first column. */
  static void write(Assembler code, Tensor matrix, Pointer from, int columns, Pointer to) {
    write(code, matrix, from, columns, to, columns);
  }

  /** Likewise, with the copy's rows a stride apart. */
  static void write(
      Assembler code, Tensor matrix, Pointer from, int columns, Pointer to, long stride) {
    if (matrix.stride(1) == 1) {
      VectorRow row = VectorRow.dense(columns);
      code.repeat(
          matrix.dim(0),
          Move.of(from, matrix.stride(0)).and(to, stride),
          () -> row.unrolled(code, v -> code.copy(to.at(row.offset(v)), from.at(row.offset(v)))));
      return;
    }
    VectorRow down = VectorRow.dense(matrix.dim(0), VectorWidth.NARROW);
    VectorRow across = VectorRow.dense(columns, VectorWidth.NARROW);
    down.each(
        code,
        Move.of(from, SIDE).and(to, SIDE * stride),
        u ->
            across.unrolled(
                code,
                v -> {
                  long row = down.offset(u);
                  long column = across.offset(v);
                  for (int i = 0; i < SIDE; i++) {
                    code.load(vector(i), from.at((column + i) * matrix.stride(1) + row));
                  }
                  int first = Transposition.write(code);
                  for (int i = 0; i < SIDE; i++) {
                    code.store(to.at((row + i) * stride + column), vector(first + i));
                  }
                }));
  }
}
