package cortado.kernels.cpu.convolution;

import static cortado.kernels.cpu.convolution.Transform.SIZE;
import static cortado.kernels.cpu.loops.Counts.parts;
import static cortado.kernels.cpu.x86.Assembler.LINE;
import static cortado.kernels.cpu.x86.Assembler.vector;
import static cortado.kernels.cpu.x86.VectorWidth.WIDE;

import cortado.kernels.Tensor;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.routines.Convolution2d;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.VectorRow;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntConsumer;

/**
 * Weights as [vector of outputs, tap, pair of inputs, lane], so that each vector is read in order.
 */
record PairFilters(Location place, VectorRow slots, int pairs) {
  static PairFilters of(Recipe recipe, Tensor w) {
    return of(recipe, w, "pairs", w.shape().count(2, 5), into -> Convolution2d.byTap(into, w));
  }

  /**
   * Has six rows of taps, for {@link Bfloat16Winograd}. The weights may first be turned by half a
   * turn.
   */
  static PairFilters transformed(Recipe recipe, Tensor w, boolean flipped) {
    int rows = w.dim(3);
    long row = w.count() / rows;
    long tap = w.shape().count(0, 2);
    VectorRow outputs = VectorRow.dense(w.dim(0), WIDE);
    return of(
        recipe,
        w,
        List.of("pairs of planes", flipped),
        SIZE * w.dim(4),
        into -> {
          Location plain = Convolution2d.byTap(into, w);
          Location planes = into.scratch(SIZE * row);
          long sign = flipped ? -1 : 1;
          into.generate(
              w.dim(1),
              into.shares(w.dim(1), w.count()),
              code -> {
                Pointer from =
                    code.pointer(plain.plus(flipped ? w.count() - tap : 0), outputs.count());
                Pointer to = code.pointer(planes, outputs.count());
                IntConsumer vector =
                    v ->
                        Transform.weights(rows)
                            .write(
                                code,
                                i -> from.at(sign * i * row + outputs.offset(v)),
                                (plane, value) ->
                                    code.store(to.at(plane * row + outputs.offset(v)), value));
                code.eachPiece(
                    () ->
                        code.repeat(
                            w.dim(4),
                            Move.of(from, sign * tap).and(to, tap),
                            () -> outputs.each(code, Move.of(from, LINE).and(to, LINE), vector)));
              });
          return planes;
        });
  }

  /** {@code plain} appends the steps that write the taps as floats, as [tap, input, output]. */
  private static PairFilters of(
      Recipe recipe, Tensor w, Object form, int taps, Function<Recipe, Location> plain) {
    int pairs = parts(w.dim(1), 2);
    VectorRow slots = VectorRow.dense(w.dim(0), WIDE).inSlots((long) taps * pairs * LINE);
    Location place =
        recipe.prepared(
            w,
            form,
            slots.vectors() * slots.spacing(),
            (into, target) ->
                new PairFilters(target, slots, pairs)
                    .write(into, plain.apply(into), taps, w.dim(1)));
    return new PairFilters(place, slots, pairs);
  }

  long tapStride() {
    return (long) pairs * LINE;
  }

  /** A piece is a pair of inputs. */
  private void write(Recipe recipe, Location plain, int taps, int inputs) {
    long outputs = slots.count();
    recipe.generate(
        pairs,
        recipe.shares(pairs, outputs * taps * inputs),
        code -> {
          Pointer from = code.pointer(plain, 2 * outputs);
          Pointer to = code.pointer(place, LINE);
          code.eachPart(
              inputs,
              2,
              count ->
                  code.repeat(
                      taps,
                      Move.of(from, inputs * outputs).and(to, tapStride()),
                      () -> Pairs.ofRows(code, from, (count - 1) * outputs, to, slots)));
        });
  }
}
