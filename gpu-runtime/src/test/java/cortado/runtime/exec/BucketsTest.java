package cortado.runtime.exec;

import static cortado.runtime.exec.Rig.*;
import static cortado.runtime.exec.Rig.distance;
import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.TestDevices;
import cortado.runtime.Blob;
import cortado.runtime.Weights;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Phase;
import cortado.runtime.layout.GradientLayout.Bucket;
import cortado.runtime.layout.Parameter;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import cortado.runtime.program.Transfers;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A gradient that is exchanged in several pieces. */
class BucketsTest {
  private static final String TIED = "param { name: 'tied' } inner_product_param";
  private static final String FROZEN =
      "param { lr_mult: 0 } param { lr_mult: 0 } inner_product_param";

  /**
   * The frozen layer is large enough to fill a bucket. The shared weights lie at the start, and the
   * backward pass adds to them near its beginning and at its end.
   */
  private static final Graph NET =
      graph(
          input("x", 3, 200)
              + input("label", 3)
              + dense("x", "first", 200).replace("inner_product_param", TIED)
              + dense("first", "frozen", 2700).replace("inner_product_param", FROZEN)
              + layer("TanH", "frozen", "frozen", "")
              + dense("frozen", "wide", 200)
              + dense("wide", "again", 200).replace("inner_product_param", TIED)
              + dense("again", "scores", 4)
              + layer("SoftmaxWithLoss", "scores label", "loss", ""),
          Phase.TRAIN);

  private static final Goal GOAL = Goal.training(List.of());
  private static final Map<String, Blob> ROWS =
      Map.of("x", gaussian(1, 3, 200), "label", vector(0, 3, 1));

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void eachBucketIsOfferedWholeAndTheFirstBeforeBackwardEnds(String device) {
    try (Rig rig = new Rig(device, NET, GOAL, ROWS)) {
      List<Bucket> buckets = rig.blueprint.gradient().buckets();
      assertThat(buckets).hasSizeGreaterThanOrEqualTo(3);
      assertThat(buckets.stream().mapToInt(bucket -> bucket.to() - bucket.from()).sum())
          .as("all but the frozen layer, with each blob rounded up to 16 floats")
          .isEqualTo(200 * 200 + 2700 * 200 + 4 * 200 + 3 * 208 + 16);
      rig.forward();
      var steps = new AtomicInteger();
      rig.net.observe(
          (stage, step, kernel) -> {
            steps.incrementAndGet();
            kernel.run();
          });
      Map<Bucket, float[]> offered = new LinkedHashMap<>();
      List<Integer> stepsBefore = new ArrayList<>();
      rig.net.backward(
          buckets,
          bucket -> {
            offered.put(bucket, gradient(rig, bucket));
            stepsBefore.add(steps.get());
          });
      assertThat(offered.keySet()).containsExactlyElementsOf(buckets);
      assertThat(stepsBefore.get(0)).isPositive().isLessThan(steps.get());
      offered.forEach(
          (bucket, values) ->
              assertThat(distance(values, gradient(rig, bucket))).as("%s", bucket).isZero());
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void twoWorkersGiveTheWeightsOfOne(String device) throws Exception {
    var task = new TrainingTask(new Blueprint(NET, GOAL), Workers.SGD, 1);
    float[] first = task.initialWeights(Weights.NONE);
    float[] two = Workers.train(device, task, ROWS, 2, 1, 2).weights;
    assertThat(distance(two, Workers.train(device, task, ROWS, 2, 3).weights)).isLessThan(1e-6);
    for (Parameter p : task.blueprint().parameters().distinct()) {
      assertThat(distance(p.in(two).values(), p.in(first).values()) > 0)
          .as("%s has moved", p.owner())
          .isEqualTo(p.isLearned());
    }
  }

  private static float[] gradient(Rig rig, Bucket bucket) {
    return Arrays.copyOfRange(
        Transfers.read(rig.backend, rig.net.gradients()), bucket.from(), bucket.to());
  }
}
