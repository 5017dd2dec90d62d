package cortado.runtime.optim;

import static cortado.runtime.exec.Rig.*;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.Backend;
import cortado.kernels.Device;
import cortado.kernels.Kernel;
import cortado.kernels.Resources;
import cortado.kernels.Tensor;
import cortado.kernels.TestDevices;
import cortado.runtime.program.Exchange;
import cortado.runtime.program.Transfers;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the conformance cases leave out. The loss is w x, so the gradient of w is x. */
class SolverTest {
  private static final String NET =
      input("x", 1, 1)
          + layer(
              "InnerProduct",
              "x",
              "y",
              "loss_weight: 1 param { lr_mult: 2 decay_mult: 3 } inner_product_param { num_output:"
                  + " 1 bias_term: false weight_filler { value: 1 } }");

  @Test
  void cosineFallsToZeroAndWarmUpRisesInALine() {
    SolverSettings cosine =
        SolverSettings.sgd(2, 0).with("lr_policy", "cosine").endingAt(6).checked();
    assertThat(IntStream.of(0, 2, 3, 6, 9).mapToDouble(cosine::rate).toArray())
        .containsExactly(new double[] {2, 1.5, 1, 0, 0}, within(1e-12));
    assertThat(
            IntStream.range(0, 5)
                .mapToDouble(SolverSettings.sgd(2, 0).withWarmup(4)::rate)
                .toArray())
        .containsExactly(0.5, 1, 1.5, 2, 2);
    assertThat(cosine.withWarmup(6).rate(2)).isCloseTo(0.75, within(1e-12));
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void decoupledDecayBypassesTheSolver(String device) {
    SolverSettings adamW =
        SolverSettings.sgd(0.01, 0.9)
            .with("type", "adam")
            .with("weight_decay", 0.5)
            .with("regularization_type", "decoupled");
    // Adam's first step is the whole rate, 0.02, whatever the gradient.
    assertThat(weightAfter(device, adamW, 7)).isCloseTo(1 - 0.02f * 1.5f - 0.02f, within(1e-6f));
    assertThat(weightAfter(device, adamW, 0)).isCloseTo(1 - 0.02f * 1.5f, within(1e-6f));
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void aLastShortStepIsTheMeanOfItsOwnBatches(String device) {
    assertThat(
            weightAfter(device, SolverSettings.sgd(0.5, 0).with("iter_size", 3), 1, 2, 3, 10, 20))
        .isCloseTo(1 - 2 - 15, within(1e-5f));
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void clippingLeavesShortAndZeroGradientsAlone(String device) {
    assertThat(
            weightAfter(device, SolverSettings.sgd(0.5, 0).with("clip_gradients", 4.0), 3, 0, -100))
        .isCloseTo(1 - 3 + 4, within(1e-5f));
    for (double limit : new double[] {3e38, Double.POSITIVE_INFINITY}) {
      assertThat(
              weightAfter(
                  device, SolverSettings.sgd(0.5, 0).with("clip_gradients", limit), 3, 0, -100))
          .isCloseTo(1 - 3 + 100, within(1e-5f));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {5, 1024, 3000, 4_200_001})
  void clippingMeasuresAllOfAGradient(int count) {
    float[] gradient = new float[count];
    double expected = 0;
    for (int i = 0; i < count; i++) {
      gradient[i] = i == count - 1 ? 100 : (i % 7 - 3) / 16f;
      expected += gradient[i] * gradient[i];
    }
    try (Device device = TestDevices.open("cpu");
        var resources = new Resources()) {
      Backend backend = resources.add(device.open(2));
      var workspace = new Workspace(device, backend, resources);
      Tensor g = workspace.vector("gradient", count);
      Tensor cell = workspace.vector("length", 1);
      workspace.write(gradient, g);
      workspace.prepare(Clipping.squaredLength(g, workspace, cell)).forEach(Kernel::run);
      assertThat((double) Transfers.read(backend, cell)[0])
          .isCloseTo(expected, within(1e-6 * expected));
    }
  }

  @Test
  void settingsThatCannotWorkAreNamed() {
    SolverSettings sgd = SolverSettings.sgd(1, 0);
    Map.of(
            SolverSettings.blank(), "base_lr (learningRate) is not set",
            sgd.with("type", "LBFGS"), "type (solver) is LBFGS; expected one of [sgd,",
            sgd.with("lr_policy", "step").with("gamma", 0.1),
                "stepsize (lrStepSize) is 0; expected 1 or more for the step policy",
            sgd.with("lr_policy", "exp"), "gamma (lrGamma) is not set",
            sgd.with("iter_size", 0), "iter_size (iterSize) is 0")
        .forEach(
            (settings, message) ->
                assertThatThrownBy(settings::checked).hasMessageContaining(message));
  }

  private static float weightAfter(String name, SolverSettings settings, float... gradients) {
    try (Device device = TestDevices.open(name);
        Learner learner = learner(device, NET, settings)) {
      for (float x : gradients) {
        load(learner.net(), "x", blob(i -> x, 1, 1));
        learner.learn(0, Exchange.ALONE);
      }
      learner.finishStep(Exchange.ALONE);
      return learner.weights()[0];
    }
  }
}
