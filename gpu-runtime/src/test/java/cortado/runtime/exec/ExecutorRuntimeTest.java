package cortado.runtime.exec;

import static cortado.runtime.exec.Rig.*;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.Device;
import cortado.kernels.DeviceException;
import cortado.kernels.DeviceLostException;
import cortado.kernels.TestDevices;
import cortado.runtime.Blob;
import cortado.runtime.FloatSource;
import cortado.runtime.Weights;
import cortado.runtime.data.Batch;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Phase;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import cortado.runtime.program.Exchange;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ExecutorRuntimeTest {
  private static final String NET = input("x", 1, 300) + dense("x", "scores", 200);

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void tasksShareOneCopyOfTheWeightsWhichIsFreedWhenIdle(String device)
      throws InterruptedException {
    TestDevices.requireUsable(device);
    ScoringTask task = scoring(NET);
    var placement = new Placement(device, 0, 1);
    try (var runtime = runtime(Duration.ofMillis(100))) {
      runtime.describe(placement);
      long empty = runtime.bytesInUse();
      try (Scorer first = runtime.scorer(placement, task);
          Scorer second = runtime.scorer(placement, task)) {
        assertThat(runtime.bytesInUse() - empty).isBetween(4L * 300 * 200, 8L * 300 * 200 - 1);
        Thread.sleep(300);
        try (Batch batch = runtime.batch(task.fields(), 3)) {
          Workers.fill(batch, Map.of("x", gaussian(1, 3, 300)), 0, 3);
          assertThat(first.score(batch).get(0))
              .hasDimensions(3, 200)
              .isDeepEqualTo(second.score(batch).get(0));
        }
      }
      while (runtime.bytesInUse() > empty) {
        Thread.sleep(20);
      }
    }
  }

  @Test
  void closingWithAnOpenTrainerNamesWhatLeaked() {
    String net = NET + layer("TanH", "scores", "y", "loss_weight: 1");
    var task = new TrainingTask(Rig.trainPhase(net), Workers.SGD, 0);
    var runtime = runtime(Duration.ZERO);
    runtime.trainer(
        new Placement("portable", 0, 1),
        task,
        task.initialWeights(Weights.NONE),
        0,
        Exchange.ALONE);
    assertThatThrownBy(runtime::close)
        .hasMessageContainingAll("never freed", "weights", "solver history");
  }

  @Test
  void rowsThatFiltersDropHaveNoScores() {
    ScoringTask task =
        scoring(
            input("x", 1, 1)
                + layer("Filter", "x x", "nonzero", "")
                + layer("ReLU", "nonzero", "positive", "")
                + layer("Filter", "nonzero positive", "y", ""));
    try (var runtime = runtime(Duration.ZERO);
        Batch batch = runtime.batch(task.fields(), 5);
        Scorer scorer = runtime.scorer(new Placement("portable", 0, 1), task)) {
      Workers.fill(batch, Map.of("x", vector(0, -1, 2, 0, 3)), 0, 5);
      assertThat(Arrays.asList(scorer.score(batch).get(0)))
          .containsExactly(null, null, new double[] {2}, null, new double[] {3});
    }
  }

  @Test
  void anOutputThatMixesRowsIsRefusedByLayer() {
    for (String mixer :
        List.of(
            layer("Softmax", "scores", "mixer", "softmax_param { axis: 0 }"),
            layer("BatchNorm", "scores", "mixer", "batch_norm_param { use_global_stats: false }"),
            layer(
                "InnerProduct",
                "scores",
                "mixer",
                "inner_product_param { num_output: 2 axis: 0 }"))) {
      assertThatThrownBy(() -> scoring(NET + mixer + layer("TanH", "mixer", "y", "")))
          .hasMessageContaining("output \"y\" mixes the rows of a batch at layer \"mixer\"");
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void batchNormPoolsItsStatisticsByRowCount(String device) throws Exception {
    String net = input("x", 1, 1) + layer("BatchNorm", "x", "y", "loss_weight: 1");
    var task = new TrainingTask(Rig.trainPhase(net), Workers.SGD, 0);
    Weights result =
        task.result(
            FloatSource.of(
                Workers.train(device, task, Map.of("x", vector(1, 3, 10, 12, 14)), 1, 2, 0, 3)
                    .weights));
    // The squared deviations from 8 add up to 130, with 4 degrees of freedom.
    assertThat(result.layers().get("y").stream().map(blob -> blob.values()[0]))
        .usingComparatorForType((a, b) -> Math.abs(a - b) < 1e-4 ? 0 : 1, Float.class)
        .containsExactly(8f, 32.5f, 1f);
  }

  /** The squares of these rows are too large for a float to hold their differences. */
  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void batchNormPoolsSmallDeviationsFromALargeMean(String device) throws Exception {
    String net = input("x", 1, 2) + layer("BatchNorm", "x", "y", "loss_weight: 1");
    var task = new TrainingTask(Rig.trainPhase(net), Workers.SGD, 0);
    int[] rows = {-1, 1, 9, 11};
    Blob x = blob(i -> i % 2 == 0 ? 100_000 + rows[i / 2] : 3 * rows[i / 2], 4, 2);
    for (int[] shards : new int[][] {{4}, {2, 2}, {0, 1, 2, 1}, {1, 1, 1, 1}}) {
      Weights result =
          task.result(
              FloatSource.of(Workers.train(device, task, Map.of("x", x), 1, shards).weights));
      assertThat(result.layers().get("y").get(1).values())
          .containsExactly(new float[] {104f / 3, 312}, within(1e-4f));
    }
  }

  @Test
  void aLostDeviceAndItsModelsAreForgotten() {
    List<AtomicBoolean> losses = new ArrayList<>();
    var runtime =
        new ExecutorRuntime(
            (name, gpu) -> {
              losses.add(new AtomicBoolean());
              return losable(TestDevices.open(name), losses.get(losses.size() - 1));
            },
            Duration.ofHours(1));
    try (runtime) {
      var placement = new Placement("portable", 0, 1);
      ScoringTask task = scoring(NET);
      runtime.scorer(placement, task).close();
      assertThat(runtime.bytesInUse()).isPositive();
      losses.get(0).set(true);
      assertThat(runtime.bytesInUse()).isZero();
      runtime.scorer(placement, task).close();
      assertThat(losses).hasSize(2);
    }
  }

  @Test
  void aLostDeviceIsNoMistakeOfTheUsers() {
    assertThat(ExecutorRuntime.isForUsers(new DeviceException("the GPU is full"))).isTrue();
    assertThat(ExecutorRuntime.isForUsers(new DeviceLostException("error 700"))).isFalse();
  }

  /** Returns a device that refuses all use once it is lost. */
  private static Device losable(Device device, AtomicBoolean lost) {
    InvocationHandler handler =
        (proxy, method, arguments) -> {
          if (method.getName().equals("isLost")) {
            return lost.get();
          }
          if (lost.get() && method.getDeclaringClass() != Object.class) {
            throw new DeviceLostException("error 700");
          }
          return method.invoke(device, arguments);
        };
    return (Device)
        Proxy.newProxyInstance(
            Device.class.getClassLoader(), new Class<?>[] {Device.class}, handler);
  }

  private static ExecutorRuntime runtime(Duration keepIdle) {
    return new ExecutorRuntime((name, gpu) -> TestDevices.open(name), keepIdle);
  }

  private static ScoringTask scoring(String net) {
    Graph graph = graph(net, Phase.TEST);
    var blueprint = new Blueprint(graph, Goal.inference(graph.outputs()));
    return ScoringTask.of(
        blueprint,
        blueprint.parameters().weights("test", blueprint.parameters().initial(Weights.NONE, 1)));
  }
}
