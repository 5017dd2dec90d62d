package cortado.runtime.exec;

import static cortado.runtime.exec.Rig.input;
import static cortado.runtime.exec.Rig.layer;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.Device;
import cortado.kernels.TestDevices;
import cortado.runtime.Blob;
import cortado.runtime.optim.Learner;
import cortado.runtime.optim.SolverSettings;
import cortado.runtime.program.Exchange;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The loss is the sum of the rows that are looked up, so a row's gradient is its count. */
class LazyEmbeddingsTest {
  private static final String OPTIONS =
      "param { name: 'table' } embed_param { input_dim: 4 num_output: 2 bias_term: false"
          + " weight_filler { value: 1 } }";
  private static final String NET =
      input("x", 1) + layer("Embed", "x", "y", "loss_weight: 1 " + OPTIONS);
  private static final SolverSettings SGD =
      SolverSettings.sgd(0.1, 0.5).with("weight_decay", 1.0).withLazyEmbeddings(true);

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void aRowMovesOnlyInTheStepsThatLookItUp(String device) {
    // Row 0 steps by 0.1 (2 + 1), rests, and steps by 0.5 * 0.3 + 0.1 (1 + 0.7).
    float[] expected = {0.38f, 0.38f, 0.52f, 0.52f, 0.8f, 0.8f, 1, 1};
    for (SolverSettings same : List.of(SGD, SGD.with("clip_gradients", 100.0))) {
      assertThat(after(device, NET, same, new float[][] {{0, 1, 0}, {1}, {2, 0}}))
          .containsExactly(expected, within(1e-6f));
    }
    assertThat(after(device, NET, SGD.withLazyEmbeddings(false), new float[][] {{0}})[7])
        .isCloseTo(0.9f, within(1e-6f));
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void aSharedTableAndAStepOfSeveralBatchesAddUpFirst(String device) {
    assertThat(
            after(
                device,
                NET + layer("Embed", "x", "z", "loss_weight: 2 " + OPTIONS),
                SGD,
                new float[][] {{3}, {0}}))
        .containsExactly(new float[] {0.6f, 0.6f, 1, 1, 1, 1, 0.6f, 0.6f}, within(1e-6f));
    assertThat(after(device, NET, SGD.with("iter_size", 2), new float[][] {{0, 1}, {1}}))
        .containsExactly(new float[] {0.85f, 0.85f, 0.8f, 0.8f, 1, 1, 1, 1}, within(1e-6f));
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void theNumberOfWorkersChangesNothing(String device) throws Exception {
    var task = new TrainingTask(Rig.trainPhase(NET), SGD.with("type", "adam"), 1);
    Map<String, Blob> rows = Map.of("x", Rig.vector(2, 0, 2, 1));
    float[] alone = Workers.train(device, task, rows, 3, 4).weights;
    assertThat(alone[0]).isLessThan(0.8f);
    assertThat(alone[6]).isEqualTo(1);
    assertThat(Workers.train(device, task, rows, 3, 1, 0, 3).weights)
        .containsExactly(alone, within(1e-6f));
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void anotherLayerMayReadTheTableInAnotherShapeUntilBackwardEnds(String name) {
    String eight = "parameter_param { shape { dim: 8 } }";
    String net =
        layer("Parameter", "", "flat", "param { name: 'table' } " + eight)
            + layer("Parameter", "", "other", eight)
            + layer(
                "Eltwise",
                "flat other",
                "z",
                "loss_weight: 1 propagate_down: [false, true] eltwise_param { operation: PROD }")
            + NET.replace("'table'", "'table' share_mode: PERMISSIVE");
    try (Device device = TestDevices.open(name);
        Learner learner = Rig.learner(device, net, SGD)) {
      learn(learner, new float[] {0});
      // Both start at 0, and the other's gradient is the table as it was before the step.
      float[] expected = new float[learner.weights().length];
      Arrays.fill(expected, 0, 2, -0.1f);
      assertThat(learner.weights()).containsExactly(expected, within(1e-6f));
    }
  }

  private static float[] after(
      String name, String net, SolverSettings settings, float[][] batches) {
    try (Device device = TestDevices.open(name);
        Learner learner = Rig.learner(device, net, settings)) {
      Stream.of(batches).forEach(batch -> learn(learner, batch));
      return Arrays.copyOf(learner.weights(), 8);
    }
  }

  private static void learn(Learner learner, float[] indices) {
    Rig.load(learner.net(), "x", Rig.vector(indices));
    learner.learn(0, Exchange.ALONE);
  }
}
