package cortado.runtime.nn;

import static cortado.runtime.autograd.Computation.floats;
import static cortado.runtime.autograd.Computation.ints;
import static cortado.runtime.autograd.Computation.real;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.DataType;
import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.kernels.TestDevices;
import cortado.runtime.autograd.Computation;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.graph.RandomSource;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class AttentionTest {
  private static final Literal OFFSETS = ints(0, 2, 2, 5, 6);

  /** The first query's scores are 0 and 4 ln(3) / sqrt(4), so its probabilities are 0.1 and 0.9. */
  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void scoresAreScaledByTheHeadsSize(String device) {
    float third = (float) Math.log(3);
    Shape shape = Shape.of(2, 4);
    Computation attention =
        Computation.of(
            x -> Attention.packed(x.get(0), x.get(1), x.get(2), x.get(3), 2, 1, false),
            floats(1, 1, 1, 1, 0, 0, 0, 0).reshape(shape),
            floats(0, 0, 0, 0, third, third, third, third).reshape(shape),
            floats(10, 0, 0, 0, 0, 10, 0, 0).reshape(shape),
            ints(0, 2));
    assertThat(attention.output(device))
        .containsExactly(new float[] {1, 9, 0, 0, 5, 5, 0, 0}, within(1e-5f));
  }

  /** With equal scores and the identity as values, the output shows each probability. */
  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void dropoutZeroesItsShareOfEachQuerysProbabilities(String device) {
    int n = 32;
    Shape shape = Shape.of(n, n);
    float[] p =
        Computation.of(
                x -> {
                  var drops = new Attention.Drops(0.25f, new RandomSource(x.get(3).tensor(), 5));
                  return Attention.packed(
                      x.get(0), x.get(0), x.get(1), x.get(2), n, 1, false, null, drops);
                },
                Literal.of(DataType.FLOAT32, shape, i -> 0),
                Literal.of(DataType.FLOAT32, shape, i -> i / n == i % n ? 1 : 0),
                ints(0, n),
                floats(3, 4))
            .output(device);
    List<Long> kept =
        IntStream.range(0, p.length).mapToObj(i -> Math.round(p[i] * n * 750.0)).toList();
    assertThat(kept).containsOnly(0L, 1000L);
    assertThat(Collections.frequency(kept, 0L)).isBetween(210, 300);
    assertThat(IntStream.range(0, n).mapToObj(i -> kept.subList(i * n, i * n + n)))
        .doesNotHaveDuplicates();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void packedGradients(boolean causal) {
    packed(real(1, 8, 18), OFFSETS, 3, causal).checkGradients();
    Computation.of(
            x -> Attention.packed(x.get(0), x.get(0), x.get(0), x.get(1), 3, 2, causal),
            real(2, 8, 4),
            OFFSETS)
        .checkGradients();
  }

  /** The long row has several blocks on every backend, and the padding is NaN. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void packedRowsGiveWhatAMaskedRectangleDoes(boolean causal) {
    int longest = 140;
    int tokens = 150;
    var random = new Random(1);
    Literal offsets = ints(0, 5, 5, 145, 147);
    Literal all =
        Literal.of(
            DataType.FLOAT32,
            Shape.of(tokens, 18),
            i -> i / 18 < 147 ? random.nextGaussian() : Double.NaN);
    Computation.Result expected =
        Computation.of(
                x -> {
                  Value rows =
                      Segments.toSteps(x.get(0), x.get(1), longest, false).permute(1, 0, 2);
                  Value ones = rows.tape().constant(1, Shape.of(tokens));
                  Value mask = Segments.toSteps(ones, x.get(1), longest, false).permute(1, 0);
                  List<Value> qkv = Parts.cutEvenly(rows, 2, 3);
                  Value y = masked(qkv.get(0), qkv.get(1), qkv.get(2), mask, causal);
                  return Segments.fromSteps(y.permute(1, 0, 2), x.get(1), tokens, false);
                },
                all,
                offsets)
            .run("portable");
    for (String device : TestDevices.names()) {
      packed(all, offsets, longest, causal).assertGives(device, expected);
    }
  }

  @Test
  void headsHaveToDivideTheWidth() {
    assertThatThrownBy(() -> packed(real(1, 8, 15), OFFSETS, 3, false).run("portable"))
        .hasMessageContaining("2 heads cannot share a width of 5");
  }

  /** Has two heads, and cuts the queries, keys and values from one matrix. */
  private static Computation packed(Literal all, Literal offsets, int longest, boolean causal) {
    return Computation.of(
        x -> {
          List<Value> qkv = Parts.cutEvenly(x.get(0), 1, 3);
          return Attention.packed(qkv.get(0), qkv.get(1), qkv.get(2), x.get(1), longest, 2, causal);
        },
        all,
        offsets);
  }

  /**
   * Attention by its formula, with two heads, on [rows, tokens, width] and a mask [rows, tokens].
   */
  private static Value masked(Value q, Value k, Value v, Value mask, boolean causal) {
    int rows = q.dim(0);
    int n = q.dim(1);
    int size = q.dim(2) / 2;
    UnaryOperator<Value> byHead = x -> x.reshape(rows, n, 2, size).permute(0, 2, 1, 3);
    Literal visible =
        Literal.of(DataType.FLOAT32, Shape.of(1, 1, n, n), i -> causal && i % n > i / n ? 0 : 1);
    Value seen = q.tape().literal(visible).times(mask.reshape(rows, 1, 1, n)).cast(DataType.BOOL);
    Value scores =
        Matrices.batchedProduct(
            byHead.apply(q.affine((float) (1 / Math.sqrt(size)), 0)),
            byHead.apply(k).permute(0, 1, 3, 2));
    Value p = Softmaxes.softmax(Value.where(seen, scores, q.tape().constant(-Float.MAX_VALUE)), 3);
    return Matrices.batchedProduct(p, byHead.apply(v)).permute(0, 2, 1, 3).reshape(q.shape());
  }
}
