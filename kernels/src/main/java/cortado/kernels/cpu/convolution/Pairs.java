package cortado.kernels.cpu.convolution;

import static cortado.kernels.cpu.loops.Counts.parts;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.PERMUTE_HALVES;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.TO_BFLOAT16;
import static cortado.kernels.cpu.x86.Assembler.LINE;
import static cortado.kernels.cpu.x86.Assembler.vector;
import static cortado.kernels.cpu.x86.VectorWidth.WIDE;

import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Address;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.VectorRow;
import cortado.kernels.cpu.x86.VectorWidth;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/**
 * Writes code that rounds floats to bfloat16. Two of those take the place of one float, so offsets
 * and strides count pairs.
 */
final class Pairs {
  /** Holds the order that {@link #interleave} needs. Transforms leave it alone. */
  private static final Vector ORDER = vector(Transform.SPARE.number() + 1);

  private Pairs() {}

  /** Pairs the neighbours in one of the first 16 vectors, which it spoils, and stores that half. */
  static void store(Assembler code, Address to, Vector value) {
    code.compute(value, TO_BFLOAT16, value, value);
    code.using(VectorWidth.NARROW, () -> code.store(to, value));
  }

  static void prepareToInterleave(Assembler code) {
    code.using(WIDE, () -> code.load(ORDER, code.bits(lane -> lane | (LINE + lane) << 16)));
  }

  /** Stores each lane of one vector paired with that of another, which it spoils. */
  static void interleave(Assembler code, Address to, Address first, Vector second) {
    code.compute(second, TO_BFLOAT16, second, first);
    code.compute(second, PERMUTE_HALVES, ORDER, second);
    code.store(to, second);
  }

  /** Pairs each even value of a run with the next, and an odd last one with 0. */
  static void ofNeighbours(Assembler code, Pointer from, Pointer to, int count) {
    int whole = count / (2 * LINE);
    Move step = Move.of(from, 2L * LINE).and(to, LINE);
    code.using(
        WIDE,
        () -> {
          inGroups(
              code,
              whole,
              4,
              step,
              n -> IntStream.range(0, n).forEach(i -> round(code, from, to, i, 2 * LINE)));
          if (count % (2 * LINE) > 0) {
            round(code, from, to, whole, count % (2 * LINE));
          }
        });
  }

  /**
   * Pairs each value of a row with the one so far after it, or with 0 if that distance is 0.
   *
   * @param target how the pairs are laid out
   */
  static void ofRows(Assembler code, Pointer from, long distance, Pointer to, VectorRow target) {
    VectorRow source = VectorRow.dense(target.count(), WIDE);
    prepareToInterleave(code);
    source.eachPanel(
        code,
        4,
        4,
        panel -> Move.of(from, source.step(panel)).and(to, target.step(panel)),
        panel -> {
          for (int v = panel.first(); v < panel.first() + panel.size(); v++) {
            code.loadFirst(
                vector(0), from.at(distance + source.offset(v)), distance == 0 ? 0 : LINE);
            interleave(code, to.at(target.offset(v)), from.at(source.offset(v)), vector(0));
          }
        });
  }

  /** Writes a loop over groups of nearly equal size, and gives the body each one's size. */
  static void inGroups(Assembler code, int count, int most, Move each, IntConsumer body) {
    if (count == 0) {
      return;
    }
    int size = parts(count, parts(count, most));
    code.repeat(count / size, each.times(size), () -> body.accept(size));
    if (count % size > 0) {
      code.moved(each.times(count - count % size), () -> body.accept(count % size));
    }
  }

  private static void round(Assembler code, Pointer from, Pointer to, long index, int count) {
    code.loadFirst(vector(0), from.at(2L * LINE * index), count);
    code.loadFirst(vector(1), from.at(2L * LINE * index + LINE), count - LINE);
    code.compute(vector(0), TO_BFLOAT16, vector(1), vector(0));
    code.storeFirst(to.at(LINE * index), vector(0), parts(count, 2));
  }
}
