package cortado.runtime.exec;

import static cortado.runtime.exec.Rig.dense;
import static cortado.runtime.exec.Rig.input;
import static cortado.runtime.exec.Rig.layer;
import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.Device;
import cortado.kernels.TestDevices;
import cortado.runtime.FloatSource;
import cortado.runtime.Weights;
import cortado.runtime.layout.GradientLayout.Bucket;
import cortado.runtime.layout.StateLayout;
import cortado.runtime.optim.Learner;
import cortado.runtime.optim.SolverSettings;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.program.Exchange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A frozen parameter costs its own bytes and nothing else. */
class FrozenStateTest {
  private static final SolverSettings ADAM =
      SolverSettings.sgd(0.01, 0.9)
          .with("type", "adam")
          .with("iter_size", 2)
          .with("clip_gradients", 1.0);

  /** 16 x 16 weights and 16 biases in each of two layers. */
  private static final int LEARNED = 2 * (256 + 16);

  /** BatchNorm's means, its variances, and their one weight with its gap. */
  private static final int STATISTICS = 3 * 16;

  @Test
  void theStateAndTheExchangeLeaveFrozenWeightsOut() {
    Blueprint blueprint = Rig.trainPhase(net(512));
    assertThat(new TrainingTask(blueprint, ADAM, 1).stateSize())
        .isEqualTo(3 * LEARNED + STATISTICS);
    assertThat(blueprint.gradient().buckets()).containsExactly(new Bucket(0, LEARNED));
  }

  @Test
  void onlyTheWeightsGrowWithAFrozenLayer() {
    assertThat(bytes(1024) - bytes(512)).isEqualTo(Float.BYTES * 512 * (16 + 1 + 16));
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void aStateAndTheFrozenWeightsGoOnToTheSameBits(String name) {
    Blueprint blueprint = Rig.trainPhase(net(64));
    StateLayout layout = blueprint.state();
    float[] first = blueprint.parameters().initial(Weights.NONE, 1);
    try (Device device = TestDevices.open(name);
        Learner steady = Learner.open(blueprint, ADAM, first, device, 2);
        Learner resumed = Learner.open(blueprint, ADAM, first, device, 2)) {
      step(steady);
      float[] state = steady.state().toArray();
      assertThat(
              layout
                  .weights(layout.frozenOf(FloatSource.of(first)), FloatSource.of(state))
                  .toArray())
          .isEqualTo(steady.weights())
          .isNotEqualTo(first);
      resumed.restore(FloatSource.of(state), 2, 1);
      step(steady);
      step(resumed);
      assertThat(resumed.weights()).isEqualTo(steady.weights());
    }
  }

  private static long bytes(int frozenWidth) {
    try (Device device = TestDevices.open("portable")) {
      Learner learner = Rig.learner(device, net(frozenWidth), ADAM);
      try (learner) {
        return device.bytesInUse();
      }
    }
  }

  private static void step(Learner learner) {
    for (int batch = 0; batch < 2; batch++) {
      Rig.load(learner.net(), "x", Rig.gaussian(learner.batches(), 5, 16));
      learner.learn(0, Exchange.ALONE);
    }
  }

  private static String net(int frozenWidth) {
    return input("x", 5, 16)
        + dense("x", "first", 16)
        + layer("BatchNorm", "first", "normal", "")
        + frozen(dense("normal", "wide", frozenWidth) + dense("wide", "narrow", 16))
        + dense("narrow", "last", 16)
        + layer("EuclideanLoss", "last x", "loss", "");
  }

  private static String frozen(String layers) {
    return layers.replace(
        "inner_product_param", "param { lr_mult: 0 } param { lr_mult: 0 } inner_product_param");
  }
}
