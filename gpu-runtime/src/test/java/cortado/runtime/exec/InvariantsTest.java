package cortado.runtime.exec;

import static cortado.runtime.exec.Rig.*;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.Memory;
import cortado.kernels.Op;
import cortado.kernels.Operands;
import cortado.kernels.TestDevices;
import cortado.runtime.Blob;
import cortado.runtime.Weights;
import cortado.runtime.autograd.Step;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Phase;
import cortado.runtime.layout.Report;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import cortado.runtime.program.Exchange;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * The design's invariants, on every backend. The fifth is about kernels, and is tested with them.
 */
class InvariantsTest {
  private static final String CLASSIFIER =
      input("x", 6, 5)
          + input("label", 6)
          + dense("x", "hidden", 7)
          + layer("ReLU", "hidden", "hidden", "")
          + dense("hidden", "scores", 4);
  private static final String LOSS = layer("SoftmaxWithLoss", "scores label", "loss", "");
  private static final Map<String, Blob> ROWS =
      Map.of("x", gaussian(1, 6, 5), "label", vector(0, 3, 1, 2, 3, 0));

  /** Test devices hand out memory that is full of NaN. */
  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void scratchMemoryHasAnOwner(String device) {
    String watchers =
        layer("Accuracy", "scores label", "@accuracy @recall", "")
            + layer("HingeLoss", "scores label", "@hinge", "loss_weight: 0")
            + layer("SoftmaxWithLoss", "scores label", "@softmax", "loss_weight: 0")
            + layer("SigmoidCrossEntropyLoss", "scores scores", "@sigmoid", "loss_weight: 0");
    try (Rig plain = training(device, CLASSIFIER + LOSS, ROWS);
        Rig watched =
            training(
                device,
                CLASSIFIER + watchers.replace("@", "early") + LOSS + watchers.replace("@", "late"),
                ROWS)) {
      float[] expected = plain.gradients();
      assertThat(plain.parameter("hidden", 0).in(expected).values())
          .doesNotContain(Float.NaN)
          .isNotEqualTo(new float[35]);
      assertThat(watched.gradients()).containsExactly(expected);
      assertThat(watched.gradients()).as("a second pass starts afresh").containsExactly(expected);
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void inferenceKeepsNothingForBackward(String device) {
    String block =
        layer("PReLU", "x", "x", "").replace("xPReLU", "prelu#")
            + layer("Dropout", "x", "x", "")
            + layer("Pooling", "x", "x", "pooling_param { kernel_size: 3 pad: 1 }")
            + layer("BatchNorm", "x", "x", "").replace("xBatchNorm", "norm#");
    String net =
        input("x", 8, 4, 16, 16)
            + IntStream.range(0, 12).mapToObj(i -> block.replace("#", "" + i)).collect(joining());
    Blob x = gaussian(2, 8, 4, 16, 16);
    try (Rig rig = inference(device, net, Map.of("x", x))) {
      Set<Memory> used = new HashSet<>();
      for (Step step : rig.steps(rig::forward)) {
        assertThat(step.op()).isNotInstanceOf(Op.Random.class);
        assertThat(step.op() instanceof Op.Pool pool ? pool.choices() : null).isNull();
        Operands.of(step.op()).all().forEach(tensor -> used.add(tensor.buffer().memory()));
      }
      assertThat(used.stream().mapToLong(Memory::bytes).sum())
          .as("48 layers live in the input and two blobs")
          .isLessThan(4L * Float.BYTES * x.values().length);

      long bytes = 0;
      for (int batch = 0; batch < 120; batch++) {
        rig.load("x", gaussian(batch, 1 + batch % 2, 4, 1 + batch % 40 / 8, 1 + batch % 8));
        rig.forward();
        bytes = batch < 40 ? rig.device.bytesInUse() : bytes;
        assertThat(rig.device.bytesInUse()).isEqualTo(bytes);
      }
      assertThatThrownBy(rig.net::backward).hasMessageContaining("planned for inference");
      assertThatThrownBy(rig.net::gradients).hasMessageContaining("planned for inference");
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void backwardNeedsItsOwnForward(String device) {
    try (Rig rig = training(device, CLASSIFIER + LOSS, ROWS)) {
      assertThatThrownBy(rig.net::backward).hasMessageContaining("needs a forward pass");
      rig.gradients();
      assertThatThrownBy(rig.net::backward).hasMessageContaining("needs a forward pass");
      rig.forward();
      rig.load("x", gaussian(9, 6, 5));
      assertThatThrownBy(rig.net::backward).hasMessageContaining("needs a forward pass");
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void preluIsRightInPlaceWithItsOwnWorkspace(String device) {
    Blob x = gaussian(3, 37, 3, 5, 4);
    Blob dy = gaussian(4, 37, 3, 5, 4);
    for (float[] slopes : List.of(new float[] {-0.5f, 0, 1.5f}, new float[] {-0.75f})) {
      // The pooling copies x, so the planner may overwrite PReLU's input, in the backend's layout.
      String net =
          "force_backward: true\n"
              + input("x", 1, 3, 5, 4)
              + layer("Pooling", "x", "y", "pooling_param { kernel_size: 1 }")
              + layer(
                  "PReLU",
                  "y",
                  "y",
                  "prelu_param { channel_shared: " + (slopes.length == 1) + " }");
      try (Rig rig = training(device, net, Map.of("x", x, "seed/y", dy))) {
        rig.setParameter("yPReLU", 0, slopes);
        float[] dx = new float[x.values().length];
        float[] dslopes = new float[slopes.length];
        for (int i = 0; i < dx.length; i++) {
          int c = i / 20 % slopes.length;
          dx[i] = dy.values()[i] * (x.values()[i] > 0 ? 1 : slopes[c]);
          dslopes[c] += dy.values()[i] * Math.min(x.values()[i], 0);
        }
        assertThat(rig.parameter("yPReLU", 0).in(rig.gradients()).values())
            .containsExactly(dslopes, within(1e-3f));
        assertThat(rig.net.inputGradients().get("x").values()).containsExactly(dx, within(1e-6f));
        assertThat(
                rig.steps(rig::gradients).stream()
                    .map(Step::op)
                    .filter(Op.PReluGradient.class::isInstance)
                    .map(Op.PReluGradient.class::cast))
            .singleElement()
            .satisfies(
                op -> {
                  assertThat(op.x().count()).isEqualTo(dx.length);
                  assertThat(op.partials().buffer().name()).isEqualTo("yPReLU slope workspace");
                  assertThat(op.partials().buffer().memory())
                      .isNotIn(
                          op.x().buffer().memory(),
                          op.dy().buffer().memory(),
                          op.dx().buffer().memory());
                });
      }
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void filterTakesAnyRankAndZeroesDroppedRows(String device) {
    for (int[] dims : List.of(new int[] {4}, new int[] {4, 3}, new int[] {4, 2, 1, 3, 2, 2})) {
      String net =
          "force_backward: true\n"
              + input("x", dims)
              + input("keep", 4)
              + layer("Filter", "x keep", "y", "loss_weight: 2");
      Blob x = gaussian(5, dims);
      int width = x.values().length / 4;
      try (Rig rig = training(device, net, Map.of("x", x, "keep", vector(1, 1, 1, 1)))) {
        for (float[] keep :
            List.of(
                new float[] {1, 1, 1, 1},
                new float[] {0, -2, 0, 0.5f},
                new float[4],
                new float[] {3, 0, 1, 0})) {
          rig.load("keep", vector(keep));
          rig.gradients();
          int[] kept = IntStream.range(0, 4).filter(row -> keep[row] != 0).toArray();
          Blob expected =
              blob(
                  i -> x.values()[kept[i / width] * width + i % width],
                  x.shape().with(0, kept.length).dims());
          assertThat(rig.output("y")).usingRecursiveComparison().isEqualTo(expected);
          assertThat(rig.net.inputGradients()).containsOnlyKeys("x");
          assertThat(rig.net.inputGradients().get("x").values())
              .isEqualTo(blob(i -> keep[i / width] == 0 ? 0 : 2, dims).values());
        }
      }
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void selectorsAndLabelsTakeNoGradient(String device) {
    String net =
        "force_backward: true\n"
            + CLASSIFIER
            + dense("x", "gate", 1)
            + layer("Filter", "scores gate", "kept", "")
            + dense("x", "target", 4);
    String loss = layer("SigmoidCrossEntropyLoss", "kept target", "loss", "@");
    try (Rig rig = training(device, net + loss.replace("@", ""), ROWS)) {
      float[] gradients = rig.gradients();
      assertThat(rig.parameter("gate", 0).in(gradients).values()).containsOnly(0);
      assertThat(rig.parameter("target", 0).in(gradients).values()).containsOnly(0);
      assertThat(rig.parameter("scores", 1).in(gradients).values()).doesNotContain(0, Float.NaN);
    }
    String both = "propagate_down: true propagate_down: true";
    assertThatThrownBy(() -> training(device, net + loss.replace("@", both), ROWS))
        .hasMessageContainingAll("layer \"loss\"", "\"target\", which takes no gradient");
    assertThatThrownBy(() -> training(device, net + layer("Filter", "x gate", "y", both), ROWS))
        .hasMessageContaining("\"gate\", which takes no gradient");
  }

  /** The counts differ between the losses, and one of them depends on a computed blob. */
  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void theNumberOfWorkersDoesNotChangeTheMaths(String device) throws Exception {
    String net =
        input("x", 1, 5)
            + input("label", 1)
            + dense("x", "scores", 4)
            + dense("x", "gate", 1)
            + layer("ReLU", "gate", "gate", "")
            + layer("SoftmaxWithLoss", "scores label", "valid", "loss_param { ignore_label: 3 }")
            + layer(
                "SoftmaxWithLoss",
                "scores label",
                "summed",
                "loss_weight: 0.01 loss_param { normalization: NONE }")
            + layer("Filter", "scores label gate", "some theirs", "")
            + layer("HingeLoss", "some theirs", "filtered", "loss_weight: 0.5")
            + layer("TanH", "scores", "plain", "loss_weight: 0.001")
            + layer("Accuracy", "scores label", "accuracy", "accuracy_param { ignore_label: 0 }");
    Graph graph = graph(net, Phase.TRAIN);
    var task =
        new TrainingTask(
            new Blueprint(graph, Goal.training(List.of(graph.last()))), Workers.SGD, 1);
    Map<String, Blob> rows = Map.of("x", gaussian(6, 23, 5), "label", blob(i -> i * i % 7 % 4, 23));
    Workers.Outcome alone = Workers.train(device, task, rows, 3, 23);
    Workers.Outcome shared = Workers.train(device, task, rows, 3, 1, 0, 15, 7);
    assertThat(alone.weights).isNotEqualTo(task.initialWeights(Weights.NONE));
    assertThat(shared.weights).containsExactly(alone.weights, within(1e-6f));
    Report layout = task.blueprint().report();
    assertThat(layout.loss(shared.report)).isCloseTo(layout.loss(alone.report), within(1e-5));
    assertThat(layout.metrics().get("accuracy").of(shared.report))
        .isEqualTo(layout.metrics().get("accuracy").of(alone.report));
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void aBadIndexComputedOnTheDeviceIsAnErrorAndNotARead(String device) {
    for (String type : List.of("SoftmaxWithLoss", "HingeLoss", "Accuracy")) {
      String net =
          CLASSIFIER
              + layer("Eltwise", "label label", "doubled", "")
              + layer(type, "scores doubled", "measure", "");
      try (Rig rig = training(device, net, ROWS)) {
        Map.of(2f, "4", -1f, "-2", 1e9f, "2000000000", Float.NaN, "NaN")
            .forEach(
                (label, shown) -> {
                  rig.load("label", vector(0, 1, label, 1, 0, 1));
                  assertThatThrownBy(() -> rig.net.forward(41, 0, Exchange.ALONE))
                      .hasMessage(
                          "layer \"measure\" got the label "
                              + shown
                              + " at step 41; expected a whole number from 0 to 3");
                });
        rig.load("label", vector(0, 1, 1, 1, 0, 1));
        assertThat(rig.gradients()).doesNotContain(Float.NaN);
      }
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void aNanLossNamesTheLayerAndStep(String device) {
    try (Rig rig = training(device, CLASSIFIER + LOSS, ROWS)) {
      rig.setParameter("scores", 1, Float.NaN);
      assertThatThrownBy(() -> rig.net.forward(12, 0, Exchange.ALONE))
          .hasMessageContaining("the loss of layer \"loss\" is NaN at step 12");
    }
  }
}
