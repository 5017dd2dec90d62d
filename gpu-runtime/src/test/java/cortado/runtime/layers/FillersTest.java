package cortado.runtime.layers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.Shape;
import cortado.runtime.spec.Prototxt;
import cortado.runtime.spec.schema.Caffe.FillerParameter;
import java.util.DoubleSummaryStatistics;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FillersTest {
  /** The shape has 100 inputs to each output, and 2,500 outputs from each input channel. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          type: 'constant' value: 3                  | 3    | 0
          type: 'uniform' min: -1 max: 5             | 2    | 3
          type: 'gaussian' mean: 1 std: 2            | 1    | 4
          type: 'gaussian' sparse: 25                | 0    | 0.25
          type: 'xavier'                             | 0    | 0.01
          type: 'xavier' variance_norm: FAN_OUT      | 0    | 0.0004
          type: 'msra'                               | 0    | 0.02
          type: 'msra' variance_norm: AVERAGE        | 0    | 0.00153846
          type: 'positive_unitball'                  | 0.01 | 0.0000333
          """)
  void hasCaffesMeanAndVariance(String filler, double mean, double variance) {
    float[] values = fill(filler, 100, 4, 5, 5);
    DoubleSummaryStatistics all =
        IntStream.range(0, values.length).mapToDouble(i -> values[i]).summaryStatistics();
    assertThat(all.getAverage()).isCloseTo(mean, within(0.04 * Math.sqrt(variance)));
    assertThat(
            IntStream.range(0, values.length)
                .mapToDouble(i -> Math.pow(values[i] - all.getAverage(), 2))
                .average()
                .orElseThrow())
        .isCloseTo(variance, within(0.1 * variance));
  }

  @Test
  void positiveUnitballRowsAddUpToOne() {
    float[] values = fill("type: 'positive_unitball'", 2, 3);
    assertThat(new float[] {values[0] + values[1] + values[2], values[3] + values[4] + values[5]})
        .containsExactly(new float[] {1, 1}, within(1e-6f));
  }

  @Test
  void bilinearInterpolates() {
    assertThat(fill("type: 'bilinear'", 2, 1, 3, 3))
        .startsWith(0.25f, 0.5f, 0.25f, 0.5f, 1, 0.5f, 0.25f, 0.5f, 0.25f, 0.25f, 0.5f);
    assertThat(fill("type: 'bilinear'", 1, 1, 4, 4))
        .startsWith(0.0625f, 0.1875f, 0.1875f, 0.0625f, 0.1875f, 0.5625f);
  }

  private static float[] fill(String text, int... dims) {
    FillerParameter.Builder filler = FillerParameter.newBuilder();
    Prototxt.parse("filler", text, filler);
    Fillers.check(filler.build(), Shape.of(dims));
    return Fillers.fill(filler.build(), Shape.of(dims), new SplittableRandom(1));
  }
}
