package cortado.runtime.exec;

import static cortado.runtime.exec.Rig.dense;
import static cortado.runtime.exec.Rig.distance;
import static cortado.runtime.exec.Rig.input;
import static cortado.runtime.exec.Rig.layer;
import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.DataType;
import cortado.kernels.Device;
import cortado.kernels.Shape;
import cortado.kernels.TestDevices;
import cortado.runtime.Blob;
import cortado.runtime.Weights;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Initializer;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.Phase;
import cortado.runtime.nn.Segments;
import cortado.runtime.optim.Learner;
import cortado.runtime.optim.SolverSettings;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import cortado.runtime.program.Exchange;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * A large table's gradient is rows with their indices. The right answer comes from the same net
 * with one more reader of the whole table, which adds zeros and so makes the gradient flat.
 */
class RowGradientTest {
  private static final int ROWS = 2100;
  private static final int WIDTH = 8;
  private static final Goal GOAL = Goal.training(List.of());
  private static final SolverSettings SGD = SolverSettings.sgd(0.1, 0.9).with("weight_decay", 0.1);

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void everySolverGivesWhatItDoesFromAFlatGradient(String device) {
    List<SolverSettings> all = new ArrayList<>();
    SolverSettings.TYPES.forEach(type -> all.add(SGD.with("type", type).with("delta", 1e-3)));
    all.add(SGD.with("regularization_type", "L1"));
    all.add(SGD.with("regularization_type", "decoupled"));
    for (boolean lazy : new boolean[] {false, true}) {
      SolverSettings sgd = SGD.withLazyEmbeddings(lazy);
      all.add(sgd.with("clip_gradients", 0.05));
      all.add(sgd.with("iter_size", 3));
      all.add(sgd.with("iter_size", 2).with("clip_gradients", 0.05).with("type", "adam"));
    }
    all.add(SGD.withLazyEmbeddings(true));
    for (SolverSettings settings : all) {
      assertAsFlat(device, net(ROWS), ROWS, settings);
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void aTableOfSeveralBlocksMovesInAllOfThem(String device) {
    assertAsFlat(device, net(140_001), 140_001, SGD);
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void twoLayersMayLookUpOneTable(String device) {
    String twice =
        net(ROWS)
            + layer("Power", "x", "half", "power_param { scale: 0.5 }")
            + layer("Embed", "half", "more", "loss_weight: 0.3 " + table(ROWS));
    assertAsFlat(device, twice, ROWS, SGD.withLazyEmbeddings(true));
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void aNetMayLearnNothingButATable(String device) {
    String only = input("x", 1, 3) + layer("Embed", "x", "y", "loss_weight: 1 " + table(ROWS));
    assertAsFlat(device, only, ROWS, SGD.with("clip_gradients", 0.5).with("iter_size", 2));
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void workersAddTheirRowsUp(String device) throws Exception {
    Map<String, Blob> rows = Map.of("x", ids(5, ROWS, 1));
    for (SolverSettings settings : List.of(SGD, SGD.withLazyEmbeddings(true))) {
      var task = new TrainingTask(Rig.trainPhase(net(ROWS)), settings, 1);
      float[] alone = Workers.train(device, task, rows, 3, 5).weights;
      assertThat(distance(Workers.train(device, task, rows, 3, 2, 0, 3).weights, alone))
          .isLessThan(1e-6);
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void aBatchInPartsHasTheGradientOfTheWhole(String name) {
    Blob ids = ids(5, ROWS, 1);
    try (Device device = TestDevices.open(name);
        Learner whole = Rig.learner(device, net(ROWS), SGD);
        Learner split = Rig.learner(device, net(ROWS), SGD)) {
      Rig.load(whole.net(), "x", ids);
      whole.learn(0, Exchange.ALONE);
      split.learn(
          0,
          Exchange.ALONE,
          List.of(
              () -> Rig.load(split.net(), "x", Rig.rows(ids, 0, 0, 1)),
              () -> Rig.load(split.net(), "x", Rig.rows(ids, 0, 1, 4))));
      assertThat(distance(split.weights(), whole.weights())).isLessThan(1e-6);
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void aBagHasTheGradientOfItsLookups(String device) {
    Graph bag =
        lookingUp(
            (context, table) -> {
              Value offsets =
                  context.tape().literal(new int[] {0, 3, 6}, Shape.of(3), DataType.INT32);
              return Segments.bag(table, context.input(0), null, offsets, false, null);
            });
    Graph sum =
        lookingUp(
            (context, table) ->
                Parts.gather(table.reshape(1, ROWS, WIDTH), 1, context.input(0), null)
                    .reshape(2, 3, WIDTH)
                    .sumTo(Shape.of(2, 1, WIDTH))
                    .reshape(2, WIDTH));
    Map<String, Blob> rows = Map.of("x", ids(2, ROWS, 1));
    try (Rig got = new Rig(device, bag, GOAL, rows);
        Rig expected = new Rig(device, sum, GOAL, rows)) {
      assertThat(got.blueprint.gradient().tables()).hasSize(1);
      assertThat(expected.blueprint.gradient().tables()).hasSize(1);
      float[] gradient = got.gradients();
      assertThat(gradient[0]).as("row 0 is looked up").isNotZero();
      assertThat(distance(gradient, expected.gradients())).isLessThan(1e-6);
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void aLayerMayReadTheWholeTableAtAnotherShape(String device) {
    Graph graph =
        lookingUp(
            (context, table) -> {
              Value rows =
                  Matrices.rows(table, context.input(0), null).reshape(context.input(0).dim(0), 24);
              return rows.dim(0) == 1 ? rows.plus(table.sum().affine(0.01f, 0)) : rows;
            });
    Blob one = ids(1, ROWS, 2);
    try (Rig rows = new Rig(device, graph, GOAL, Map.of("x", ids(2, ROWS, 1)));
        Rig flat = new Rig(device, graph, GOAL, Map.of("x", one))) {
      assertThat(rows.blueprint.gradient().tables()).hasSize(1);
      assertThat(flat.blueprint.gradient().tables()).isEmpty();
      rows.load("x", one);
      assertThat(distance(rows.gradients(), flat.gradients())).isLessThan(1e-6);
    }
  }

  @Test
  void onlyTheWeightsAndTheHistoryGrowWithTheTable() {
    int more = 1 << 18;
    long growth = (long) Float.BYTES * more * WIDTH;
    SolverSettings lazy = SGD.withLazyEmbeddings(true).with("clip_gradients", 1.0);
    assertThat(bytes(2 * more, lazy) - bytes(more, lazy)).isEqualTo(2 * growth);
    SolverSettings eager = SGD.with("type", "nesterov").with("iter_size", 2);
    assertThat(bytes(2 * more, eager) - bytes(more, eager))
        .as("and one float for each row")
        .isEqualTo(2 * growth + (long) Float.BYTES * more);
  }

  private static long bytes(int rows, SolverSettings settings) {
    try (Device device = TestDevices.open("portable");
        Learner learner = Rig.learner(device, net(rows), settings)) {
      Rig.load(learner.net(), "x", ids(4, 1000, 1));
      learner.learn(0, Exchange.ALONE);
      learner.finishStep(Exchange.ALONE);
      return device.bytesInUse();
    }
  }

  private static void assertAsFlat(String device, String net, int rows, SolverSettings settings) {
    String flat =
        net
            + layer(
                "Parameter",
                "",
                "all",
                "param { name: 'table' } parameter_param { shape { dim: [%d, %d] } }"
                    .formatted(rows, WIDTH))
            + layer("Clip", "all", "eights", "loss_weight: 1 clip_param { min: 8 max: 9 }");
    Blueprint blueprint = Rig.trainPhase(net);
    assertThat(blueprint.gradient().tables()).hasSize(1);
    assertThat(Rig.trainPhase(flat).gradient().tables()).isEmpty();
    float[] state = stateAfter(device, net, rows, settings);
    assertThat(distance(blueprint.parameters().initial(Weights.NONE, 1), state))
        .isGreaterThan(1e-4);
    assertThat(distance(state, stateAfter(device, flat, rows, settings)))
        .as("%s", settings.fields())
        .isLessThan(2e-6);
  }

  /** The batches differ in size, and the last step of several batches is short. */
  private static float[] stateAfter(String name, String net, int rows, SolverSettings settings) {
    try (Device device = TestDevices.open(name);
        Learner learner = Rig.learner(device, net, settings)) {
      for (int batch : new int[] {4, 1, 13, 3, 4}) {
        Rig.load(learner.net(), "x", ids(batch, rows, learner.batches()));
        learner.learn(0, Exchange.ALONE);
      }
      learner.finishStep(Exchange.ALONE);
      return learner.state().toArray();
    }
  }

  private static String table(int rows) {
    return ("param { name: 'table' } embed_param { input_dim: %d num_output: %d bias_term: false"
            + " weight_filler { type: 'gaussian' std: 0.3 } }")
        .formatted(rows, WIDTH);
  }

  private static String net(int rows) {
    return input("x", 1, 3)
        + layer("Embed", "x", "y", table(rows))
        + layer("TanH", "y", "bent", "")
        + dense("bent", "z", 1)
        + layer("Power", "z", "ones", "power_param { scale: 0 shift: 1 }")
        + layer("EuclideanLoss", "z ones", "loss", "");
  }

  private static Graph lookingUp(BiFunction<LayerContext, Value, Value> lookup) {
    String net =
        input("x", 2, 3) + layer("TanH", "x", "y", "") + layer("TanH", "y", "z", "loss_weight: 1");
    return HandMade.withLayer(
        Rig.graph(net, Phase.TRAIN),
        "y",
        context ->
            context.output(
                0,
                lookup.apply(
                    context, context.parameter(Shape.of(ROWS, WIDTH), new Initializer.Xavier()))));
  }

  /** Each row has the table's first row, its last, and any other. */
  private static Blob ids(int batch, int rows, long seed) {
    var random = new SplittableRandom(seed);
    return Rig.blob(i -> i % 3 == 0 ? 0 : i % 3 == 1 ? rows - 1 : random.nextInt(rows), batch, 3);
  }
}
