package cortado.runtime.plan;

import static cortado.runtime.exec.Rig.dense;
import static cortado.runtime.exec.Rig.gaussian;
import static cortado.runtime.exec.Rig.input;
import static cortado.runtime.exec.Rig.layer;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.Backend;
import cortado.kernels.Constants;
import cortado.kernels.Device;
import cortado.kernels.Memory;
import cortado.kernels.Operands;
import cortado.kernels.Resources;
import cortado.kernels.TestDevices;
import cortado.kernels.cuda.StandIn;
import cortado.runtime.Blob;
import cortado.runtime.autograd.Step;
import cortado.runtime.exec.Rig;
import cortado.runtime.graph.Edge;
import cortado.runtime.optim.Learner;
import cortado.runtime.optim.SolverSettings;
import cortado.runtime.program.Exchange;
import cortado.runtime.program.Net;
import cortado.runtime.program.Transfers;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Fusion, folding and queued steps take away work and change no result. */
class OptimisationTest {
  private static final String BODY =
      input("x", 4, 3, 6, 6)
          + unit("x", "a")
          + layer("ReLU", "a", "ar", "")
          + unit("ar", "b")
          + layer("Eltwise", "ar b", "sum", "")
          + layer("ReLU", "sum", "sr", "")
          + convolution("sr", "c")
          + layer("Pooling", "c", "pool", "pooling_param { pool: AVE global_pooling: true }")
          + dense("pool", "hidden", 8)
          + layer("ReLU", "hidden", "hr", "")
          + dense("hr", "scores", 3);
  private static final String NET =
      BODY + input("label", 4) + layer("SoftmaxWithLoss", "scores label", "loss", "");
  private static final Map<String, Blob> INPUTS =
      Map.of("x", gaussian(1, 4, 3, 6, 6), "label", Rig.vector(0, 1, 2, 1));

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void fusedGradientsEqualThoseOfSeparateLayers(String device) {
    try (Rig fused = Rig.training(device, NET, INPUTS);
        Rig separate = new Rig("portable", fused.graph, keepingEveryBlob(fused), INPUTS)) {
      assertThat(fused.gradients()).containsExactly(separate.gradients(), within(2e-5f));
      assertThat(fused.weights()).containsExactly(separate.weights(), within(2e-5f));
      assertThat(imagePasses(fused.steps(fused::gradients)))
          .doesNotContain("Unary", "UnaryGradient", "Binary", "BatchNorm");
      assertThat(imagePasses(separate.steps(separate::gradients))).contains("Unary", "Binary");
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void fixedWeightsAreFoldedOnceForAllNetsAndBatchSizes(String name) {
    Map<String, Blob> x = Map.of("x", INPUTS.get("x"));
    try (Rig trained = Rig.training("portable", NET, INPUTS);
        Rig plain = Rig.inference("portable", BODY, x);
        Rig separate = new Rig("portable", plain.graph, keepingEveryBlob(plain), x);
        var resources = new Resources()) {
      trained.forward();
      separate.setWeights(trained.weights());
      separate.forward();
      Device device = resources.add(TestDevices.open(name));
      Backend backend = resources.add(device.open(2));
      Memory weights =
          Transfers.copyOf(device, backend, resources, "weights", trained.weights())
              .buffer()
              .memory();
      Constants constants = resources.add(new Constants(device));
      Set<Long> bytes = new HashSet<>();
      for (int rows : new int[] {4, 3}) {
        try (var net = new Net(plain.blueprint, device, backend, weights, constants)) {
          Blob part = Rig.rows(x.get("x"), 0, 0, rows);
          List<Step> steps = new ArrayList<>();
          net.observe(
              (stage, step, kernel) -> {
                steps.add(step);
                kernel.run();
              });
          Rig.load(net, "x", part);
          net.forward(0, 0, Exchange.ALONE);
          assertThat(net.output(plain.graph.last()).values())
              .containsExactly(
                  Rig.rows(separate.output("scores"), 0, 0, rows).values(), within(2e-5f));
          assertThat(steps.stream().map(Step::layer))
              .containsOnly("a_conv", "b_conv", "c", "pool", "hidden", "scores")
              .hasSizeLessThanOrEqualTo(7);
        }
        bytes.add(device.bytesInUse());
      }
      assertThat(bytes).hasSize(1);
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void queuedStepsEqualWaitedOnes(String device) {
    List<Float> queued = new ArrayList<>();
    List<Float> waited = new ArrayList<>();
    assertThat(train(device, queued, Net.Observer.NONE))
        .containsExactly(train(device, waited, (stage, step, kernel) -> kernel.run()));
    assertThat(queued).isEqualTo(waited);
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void aLateFaultNamesItsOwnStep(String name) {
    try (Device device = TestDevices.open(name);
        Learner learner = learner(device, SolverSettings.sgd(0.01, 0.9))) {
      assertThatThrownBy(
              () -> {
                for (int step = 0; step < 9; step++) {
                  Rig.load(learner.net(), "label", Rig.vector(0, 1, 2, step == 6 ? 7 : 1));
                  learner.learn(step, Exchange.ALONE);
                }
                learner.finishStep(Exchange.ALONE);
              })
          .hasMessageContaining("the label 7 at step 6");
    }
  }

  @Test
  void aLateFaultNamesTheLimitOfItsOwnBatch() {
    String net =
        input("x", 4, 2)
            + input("index", 4)
            + dense("x", "hidden", 2)
            + layer("BatchReindex", "hidden index", "y", "loss_weight: 1");
    try (Device device = TestDevices.open("portable");
        Learner learner = Rig.learner(device, net, SolverSettings.sgd(0.01, 0.9))) {
      Rig.load(learner.net(), "x", gaussian(1, 2, 2));
      Rig.load(learner.net(), "index", Rig.vector(0, 3));
      assertThatThrownBy(
              () -> {
                learner.learn(0, Exchange.ALONE);
                learner.finishStep(Exchange.ALONE);
              })
          .hasMessageEndingWith("the index 3 at step 0; expected a whole number from 0 to 1");
    }
  }

  @Test
  void aLoneWorkersStepIsOneGraphAndNoWait() {
    StandIn.Counts counts = StandIn.counts();
    try (Device device = TestDevices.open("cuda");
        Learner learner = learner(device, SolverSettings.sgd(0.01, 0.9))) {
      List<float[]> reports = new ArrayList<>();
      Exchange exchange = Exchange.alone(reports::add);
      learner.learn(0, exchange);
      for (int step = 1; step < 12; step++) {
        List<Long> before =
            List.of(
                counts.standInGraphLaunches(), counts.standInOtherWork(), counts.standInWaits());
        int delivered = reports.size();
        learner.learn(step, exchange);
        // Reading the log is a copy each way and one wait.
        int read = reports.size() > delivered ? 1 : 0;
        assertThat(
                List.of(
                    counts.standInGraphLaunches(),
                    counts.standInOtherWork(),
                    counts.standInWaits()))
            .containsExactly(before.get(0) + 1, before.get(1) + 2L * read, before.get(2) + read);
      }
    }
  }

  private static float[] train(String name, List<Float> reports, Net.Observer observer) {
    SolverSettings settings =
        SolverSettings.sgd(0.01, 0.9).with("type", "adam").with("iter_size", 2);
    try (Device device = TestDevices.open(name);
        Learner learner = learner(device, settings)) {
      learner.net().observe(observer);
      Exchange exchange =
          Exchange.alone(
              report -> IntStream.range(0, report.length).forEach(i -> reports.add(report[i])));
      for (int batch = 0; batch < 7; batch++) {
        Rig.load(learner.net(), "x", gaussian(batch, 4, 3, 6, 6));
        learner.learn(batch, exchange);
      }
      learner.finishStep(exchange);
      return learner.state().toArray();
    }
  }

  private static Learner learner(Device device, SolverSettings settings) {
    Learner learner = Rig.learner(device, NET, settings);
    INPUTS.forEach((name, blob) -> Rig.load(learner.net(), name, blob));
    return learner;
  }

  /** A blob that is kept for reading is never fused away. */
  private static Goal keepingEveryBlob(Rig rig) {
    Goal goal = rig.blueprint.goal();
    List<Edge> all =
        rig.graph.nodes().stream()
            .filter(node -> !node.isInput())
            .flatMap(node -> node.outputs().stream())
            .toList();
    return new Goal(all, goal.metrics(), goal.losses(), goal.gradients(), goal.seeded());
  }

  /** Names the operations that write a whole hidden image. */
  private static List<String> imagePasses(List<Step> steps) {
    return steps.stream()
        .map(Step::op)
        .filter(op -> Operands.of(op).outputs().stream().anyMatch(y -> y.count() == 4 * 8 * 6 * 6))
        .map(op -> op.getClass().getSimpleName())
        .toList();
  }

  private static String unit(String bottom, String top) {
    return convolution(bottom, top + "_conv")
        + layer("BatchNorm", top + "_conv", top + "_norm", "")
        + layer(
            "Scale",
            top + "_norm",
            top,
            "scale_param { bias_term: true filler { type: 'uniform' min: 0.5 max: 2 } bias_filler {"
                + " type: 'gaussian' } }");
  }

  private static String convolution(String bottom, String top) {
    return layer(
        "Convolution",
        bottom,
        top,
        "convolution_param { num_output: 8 kernel_size: 3 pad: 1 weight_filler { type: 'msra' }"
            + " bias_filler { type: 'gaussian' } }");
  }
}
