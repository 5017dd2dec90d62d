package cortado.kernels.cuda.exec;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.Backend;
import cortado.kernels.BinaryFunction;
import cortado.kernels.Kernel;
import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cuda.Bench;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Kernels that run side by side, and again as a graph, must act as if they ran in turn. */
@Timeout(120)
class SequenceTest {
  private static final int WIDTH = 300;

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5, 6})
  void overlappingReadsAndWritesKeepTheirOrder(int seed) {
    assertThat(tangle("cuda", seed)).containsExactly(tangle("portable", seed));
  }

  @Test
  void independentWorkTakesOtherStreams() {
    try (Bench b = new Bench("portable")) {
      Tensor x = b.output(2, 8);
      Tensor first = x.slice(0, 0, 1);
      Tensor second = x.slice(0, 1, 1);
      List<Op> ops =
          List.of(new Op.Fill(1, first), new Op.Fill(2, second), new Op.Copy(first, second));
      assertThat(StreamSchedule.of(ops, 4))
          .containsExactly(
              new StreamSchedule.Entry(0, List.of()),
              new StreamSchedule.Entry(1, List.of()),
              new StreamSchedule.Entry(0, List.of(1)));
    }
  }

  @Test
  void aGraphFollowsTheScratchWhenItMoves() {
    try (Bench b = new Bench("cuda")) {
      Tensor terms = b.output(20_000);
      Tensor total = b.output(1);
      Tensor value = b.of(1);
      List<Kernel> kernels =
          Stream.of(new Op.Copy(value.broadcast(terms.shape()), terms), new Op.Sum(terms, total))
              .map(op -> b.prepare(op, Backend.Engine.OWN))
              .toList();
      try (Kernel both = b.backend.sequence(kernels)) {
        both.run();
        both.run();
        b.prepare(new Op.Sum(b.input(2000, 200), b.output(1, 200)), Backend.Engine.OWN);
        b.backend.upload(FloatBuffer.wrap(new float[] {3}), value);
        both.run();
        assertThat(b.read(total)).containsExactly(60_000);
      }
    }
  }

  /** Differences of whole numbers between random ranges of one allocation, three times over. */
  private static float[] tangle(String device, int seed) {
    var random = new SplittableRandom(seed);
    try (Bench b = new Bench(device)) {
      float[] start = new float[20 * WIDTH];
      IntStream.range(0, start.length).forEach(i -> start[i] = random.nextInt(-3, 4));
      Tensor all = b.of(start);
      List<Kernel> kernels = new ArrayList<>();
      while (kernels.size() < 30) {
        int[] at = random.ints(3, 0, start.length - WIDTH).toArray();
        if (Math.abs(at[0] - at[2]) >= WIDTH && Math.abs(at[1] - at[2]) >= WIDTH) {
          Op op =
              new Op.Binary(
                  BinaryFunction.SUBTRACT,
                  all.slice(0, at[0], WIDTH),
                  all.slice(0, at[1], WIDTH),
                  all.slice(0, at[2], WIDTH));
          kernels.add(b.prepare(op, Backend.Engine.FASTEST));
        }
      }
      try (Kernel sequence = b.backend.sequence(kernels)) {
        IntStream.range(0, 3).forEach(run -> sequence.run());
        return b.read(all);
      }
    }
  }
}
