package cortado.runtime.model;

import static cortado.runtime.exec.Rig.input;
import static cortado.runtime.exec.Rig.layer;
import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.Shape;
import cortado.runtime.format.caffe.CaffeNet;
import cortado.runtime.layout.Report;
import cortado.runtime.plan.Blueprint;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The label and the loss that are added to a net whose rows are sequences. */
class PredictorNetTest {
  /** Five steps of four sequences, which become "h", 5 x 4 x 3. */
  private static final String LSTM =
      input("words", 5, 4)
          + layer("Threshold", "words", "cont", "")
          + layer("Embed", "words", "e", "embed_param { input_dim: 7 num_output: 2 }")
          + layer("LSTM", "e cont", "h", "recurrent_param { num_output: 3 }");

  @ParameterizedTest
  @ValueSource(strings = {"[-1, 3]", "[1, -1, 3]"})
  void eachSequenceHasOneClass(String scores) {
    Blueprint blueprint =
        training(
            layer("Slice", "h", "early last", "slice_param { axis: 0 slice_point: 4 }")
                + layer("Reshape", "last", "y", "reshape_param { shape { dim: " + scores + " } }"),
            Target.CLASS);
    assertThat(blueprint.withRows("cortado/label", 9)).isEqualTo(Shape.of(9));
    assertThat(blueprint.report().faults())
        .filteredOn(fault -> fault.what().equals("label"))
        .extracting(Report.Fault::limit)
        .containsOnly(3);
  }

  @Test
  void targetsForEachStepLieAsTheScoresDo() {
    String each = layer("InnerProduct", "h", "y", "inner_product_param { num_output: 1 axis: 2 }");
    for (Target target : List.of(Target.TAGS, new Target.Numbers(0))) {
      assertThat(training(each, target).withRows("cortado/label", 9)).isEqualTo(Shape.of(5, 9, 1));
    }
  }

  private static Blueprint training(String head, Target target) {
    Blueprint blueprint =
        new PredictorNet(CaffeNet.parse("net", LSTM + head), "y", target, List.of())
            .training()
            .blueprint();
    blueprint.requireSplittableBatch();
    return blueprint;
  }
}
