package cortado.kernels.cpu.convolution;

import static cortado.kernels.cpu.convolution.Tiles.PLANES;
import static cortado.kernels.cpu.convolution.Transform.SIZE;

import cortado.kernels.Tensor;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.routines.Convolution2d;
import cortado.kernels.cpu.routines.PartialSums;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.VectorRow;
import java.util.List;
import java.util.function.IntConsumer;

/**
 * Weights in Winograd's domain, as [plane, vector of outputs, input, lane], so that a product reads
 * each vector in order. In the code that takes them there and their gradient back, a piece is an
 * input.
 */
record WinogradFilters(Location place, VectorRow slots, long planeStride) {
  /** Appends the transform of weights, which may first be turned by half a turn. */
  static WinogradFilters of(Recipe recipe, Tensor w, boolean flipped) {
    VectorRow dense = VectorRow.dense(w.dim(0));
    VectorRow slots = dense.inSlots((long) w.dim(1) * dense.lanes());
    long planeStride = (long) slots.padded() * w.dim(1);
    Location place =
        recipe.prepared(
            w,
            List.of("Winograd", flipped),
            PLANES * planeStride,
            (into, target) ->
                new WinogradFilters(target, slots, planeStride).write(into, w, flipped));
    return new WinogradFilters(place, slots, planeStride);
  }

  private void write(Recipe recipe, Tensor w, boolean flipped) {
    int taps = w.dim(4);
    long tapStride = w.shape().count(0, 2);
    VectorRow dense = VectorRow.dense(w.dim(0));
    Location plain = Convolution2d.byTap(recipe, w);
    recipe.generate(
        w.dim(1),
        recipe.shares(w.dim(1), PLANES * tapStride),
        code -> {
          Pointer from = code.pointer(plain, dense.count());
          Pointer to = code.pointer(place, dense.lanes());
          IntConsumer vector =
              v ->
                  Transform.weights(taps)
                      .write(
                          code,
                          (row, column, value) -> {
                            int tap =
                                flipped
                                    ? taps * taps - 1 - row * taps - column
                                    : row * taps + column;
                            code.load(value, from.at(tap * tapStride + dense.offset(v)));
                            return true;
                          },
                          row -> true,
                          (row, column, value, spare) ->
                              code.store(
                                  to.at((row * SIZE + column) * planeStride + slots.offset(v)),
                                  value));
          code.eachPiece(
              () ->
                  dense.each(code, Move.of(from, dense.lanes()).and(to, slots.spacing()), vector));
        });
  }

  /** Appends the way back, from the threads' sums of [plane, input, output]. */
  static void gradient(Recipe recipe, PartialSums sums, Tensor dw) {
    int taps = dw.dim(4);
    long tapStride = dw.shape().count(0, 2);
    long planeStride = dw.dim(1) * sums.rowStride();
    VectorRow dense = VectorRow.dense(dw.dim(0));
    Location plain = recipe.scratch(dw.count());
    recipe.generate(
        dw.dim(1),
        recipe.shares(dw.dim(1), PLANES * tapStride),
        code -> {
          Pointer from = code.pointer(sums.place().first(), sums.rowStride());
          Pointer to = code.pointer(plain, dense.count());
          IntConsumer vector =
              v ->
                  Transform.weights(taps)
                      .transposed()
                      .write(
                          code,
                          (row, column, value) -> {
                            sums.load(
                                code,
                                value,
                                from,
                                (row * SIZE + column) * planeStride + sums.slots().offset(v));
                            return true;
                          },
                          row -> true,
                          (row, column, value, spare) ->
                              code.store(
                                  to.at((row * taps + column) * tapStride + dense.offset(v)),
                                  value));
          code.eachPiece(
              () -> dense.each(code, Move.of(from, dense.lanes()).and(to, dense.lanes()), vector));
        });
    Convolution2d.fromTaps(recipe, plain, dw);
  }
}
