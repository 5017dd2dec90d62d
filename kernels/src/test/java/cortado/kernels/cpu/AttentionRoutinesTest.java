package cortado.kernels.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.Backend;
import cortado.kernels.DataType;
import cortado.kernels.Device;
import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.OpTestCase;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.kernels.TestDevices;
import cortado.kernels.cpu.attention.AttentionRoutines;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.x86.Routine;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Generated attention at shapes that it must accept, in both widths of vectors. */
@Timeout(120)
class AttentionRoutinesTest {
  /** There is padding on both sides, an empty row, and rows around the size of a block. */
  private static final int[] OFFSETS = {2, 3, 3, 19, 36, 41, 76};

  private static final int TOKENS = 79;

  private final OpTestCase s = new OpTestCase(1);

  @ParameterizedTest
  @CsvSource({
    // heads, size, the bias's columns, dropout, threads
    "3, 8, 0, 0, 1",
    "2, 13, 9, 0.3, 2",
    "2, 16, 0, 0.1, 3",
    "3, 32, 71, 0, 2",
    "1, 45, 5, 0.5, 2",
    "1, 64, 0, 0, 1",
    "1, 80, 0, 0.1, 2"
  })
  void bothPassesAgreeWithTheReference(int count, int size, int span, float dropout, int threads) {
    TestDevices.requireUsable("cpu");
    Assumptions.assumeTrue(Routine.USABLE, "generated code needs Linux on x86-64 with AVX2");
    int width = count * size;
    var heads = new Op.Heads(count, 35, false, dropout, 7);
    Tensor offsets =
        s.tensor(
            DataType.INT32,
            Shape.of(OFFSETS.length),
            Layout.ROW_MAJOR,
            IntStream.of(OFFSETS).iterator()::nextInt);
    Tensor all = s.input(TOKENS, 3 * width);
    Tensor q = all.slice(1, 0, width);
    Tensor k = all.slice(1, width, width);
    Tensor v = all.slice(1, 2 * width, width);
    Tensor bias = span == 0 ? null : s.input(count, span);
    Tensor key = dropout == 0 ? null : s.values(() -> 0xABCDEF, 2);
    Tensor y = s.output(TOKENS, width);
    Tensor sums = s.output(TOKENS, count);
    s.ops.add(new Op.Attention(heads, q, k, v, offsets, bias, key, y, sums));
    s.ops.add(
        new Op.AttentionGradient(
            heads,
            q,
            k,
            v,
            offsets,
            bias,
            key,
            y,
            sums,
            s.input(TOKENS, width),
            s.output(TOKENS, width),
            s.output(TOKENS, width),
            s.output(TOKENS, width),
            null));
    try (Device portable = TestDevices.open("portable");
        Device cpu = TestDevices.open("cpu")) {
      s.assertClose(
          "generated code",
          s.run(cpu, threads, backend -> op -> generated(backend, op)),
          s.run(portable, 1, Backend.Engine.FASTEST));
    }
  }

  private static Recipe generated(Backend backend, Op op) {
    Recipe recipe =
        Recipe.write(
            (CpuBackend) backend,
            into -> {
              if (op instanceof Op.Attention forward) {
                AttentionRoutines.forward(into, forward);
              } else {
                AttentionRoutines.gradient(into, (Op.AttentionGradient) op);
              }
            });
    assertThat(recipe).as("generated code for %s", op).isNotNull();
    return recipe;
  }
}
