package cortado.runtime.exec;

import static cortado.runtime.exec.Rig.dense;
import static cortado.runtime.exec.Rig.input;
import static cortado.runtime.exec.Rig.layer;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.DataType;
import cortado.kernels.Shape;
import cortado.kernels.TestDevices;
import cortado.runtime.BadInputException;
import cortado.runtime.Weights;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.data.Batch;
import cortado.runtime.data.Field;
import cortado.runtime.data.Group;
import cortado.runtime.data.GroupLimit;
import cortado.runtime.data.RaggedInputs;
import cortado.runtime.data.Shard;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Initializer;
import cortado.runtime.graph.Lengths;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.Port;
import cortado.runtime.model.FitEdits;
import cortado.runtime.optim.SolverSettings;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import cortado.runtime.program.Exchange;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.IntConsumer;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Rows of different lengths give what each gives alone, however they are grouped or padded. */
class RaggedTest {
  private static final int MOST_TOKENS = 43;

  /** Two channels of sound, a convolution of 3 samples, a mean over time, and two losses. */
  private static final String SOUND =
      input("x", 1, 2, 8)
          + input("label", 1)
          + layer("Reshape", "x", "line", "reshape_param { shape { dim: [0, 0, 1, -1] } }")
          + layer(
              "Convolution",
              "line",
              "frames",
              "convolution_param { num_output: 3 kernel_h: 1 kernel_w: 3 weight_filler { type:"
                  + " 'xavier' } }")
          + layer("TanH", "frames", "bent", "")
          + layer("Pooling", "bent", "mean", "pooling_param { pool: AVE global_pooling: true }")
          + dense("mean", "scores", 3)
          + layer("SoftmaxWithLoss", "scores label", "loss", "loss_param { ignore_label: 2 }")
          + layer("EuclideanLoss", "frames bent", "size", "loss_weight: 0.1");

  private static final String TEXT =
      input("x", 1, 8)
          + input(Port.MASK, 1, 8)
          + input("label", 1)
          + layer("ReLU", "x", "tokens", "")
          + layer("Eltwise", "tokens " + Port.MASK, "mean", "")
          + dense("mean", "scores", 3)
          + layer("SoftmaxWithLoss", "scores label", "loss", "");

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"portable", "cpu", "cuda"})
  void rowsOfOneLengthAreScoredTogetherAsEachIsAlone(String device) {
    ScoringTask task = scoring(sound(Phase.TEST), "frames", "scores");
    List<Map<String, double[]>> rows = sounds(5, 9, 3, 5, 5, 9, 5, 5, 4);
    List<double[][]> together = score(device, task, rows);
    for (int row = 0; row < rows.size(); row++) {
      int length = rows.get(row).get("x").length / 2;
      var fixed = Map.of("x", Port.fixed(Shape.of(1, 2, length), DataType.FLOAT32));
      List<double[][]> alone =
          score(
              "portable",
              scoring(HandMade.withPorts(sound(Phase.TEST), fixed), "frames", "scores"),
              rows.subList(row, row + 1));
      assertThat(together.get(0)[row])
          .hasSize(3 * (length - 2))
          .containsExactly(alone.get(0)[0], within(1e-5));
      assertThat(together.get(1)[row]).containsExactly(alone.get(1)[0], within(1e-5));
    }
    assertThat(task.blueprint().goal().outputs())
        .map(edge -> task.ragged().freeAxes(edge).size())
        .containsExactly(1, 0);
  }

  @ParameterizedTest
  @ValueSource(strings = {"portable", "cpu", "cuda"})
  void paddingIsMaskedAndCutOffAgain(String device) {
    ScoringTask task = scoring(text(Phase.TEST), "tokens", "mean");
    List<Map<String, double[]>> rows = texts(1, MOST_TOKENS, 7, 8, 9, 30, 2, 41);
    List<double[][]> outputs = score(device, task, rows);
    for (int row = 0; row < rows.size(); row++) {
      double[] expected = DoubleStream.of(rows.get(row).get("x")).map(x -> x + 1).toArray();
      assertThat(outputs.get(0)[row]).containsExactly(expected, within(1e-6));
      assertThat(outputs.get(1)[row][0])
          .isCloseTo(DoubleStream.of(expected).average().orElseThrow(), within(1e-5));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"portable", "cpu", "cuda"})
  void packedTokensGoBackToTheirRows(String device) {
    String net =
        layer("SequenceInput", "", "x", "input_param { shape { dim: [1, 2] } }")
            + layer("Power", "x", "tokens", "power_param { shift: 1 }");
    ScoringTask task = scoring(Rig.graph(net, Phase.TEST), "tokens");
    List<Map<String, double[]>> rows = sounds(3, 0, 11, 1, 0);
    double[][] tokens = score(device, task, rows).get(0);
    for (int row = 0; row < rows.size(); row++) {
      assertThat(tokens[row])
          .containsExactly(
              DoubleStream.of(rows.get(row).get("x")).map(x -> x + 1).toArray(), within(1e-6));
    }
    assertThat(score(device, task, sounds(0)).get(0)[0]).isEmpty();
  }

  /** Each length has its own program, literal and part of a table of positions. */
  @ParameterizedTest
  @ValueSource(strings = {"portable", "cpu", "cuda"})
  void memoryDoesNotGrowWithTheNumberOfLengths(String device) {
    TestDevices.requireUsable(device);
    int most = 120;
    Graph graph =
        HandMade.withLayer(
            sound(Phase.TEST),
            "line",
            context -> {
              Value x = context.input(0);
              int length = x.dim(2);
              Value table = context.parameter(Shape.of(most), new Initializer.Xavier());
              Value positions = Parts.slice(table, 0, 0, length, 1).affine(2, 1);
              Value ones = context.literal(Rig.blob(i -> 1, length));
              context.combines(1, 3);
              context.output(
                  0,
                  x.plus(positions.times(ones).reshape(1, 1, length).broadcastTo(x.shape()))
                      .reshape(x.dim(0), 2, 1, length));
            });
    ScoringTask task = scoring(graph, "scores");
    try (var runtime = runtime();
        Scorer scorer = runtime.scorer(new Placement(device, 0, 1), task);
        Batch batch = runtime.batch(task.fields(), 1)) {
      IntConsumer score = length -> scorer.score(HandMade.filled(batch, sounds(length)));
      IntStream.iterate(most, length -> length >= 3, length -> length - 2).forEach(score);
      long afterEvenLengths = runtime.bytesInUse();
      IntStream.iterate(most - 1, length -> length >= 3, length -> length - 2).forEach(score);
      assertThat(runtime.bytesInUse()).isLessThanOrEqualTo(afterEvenLengths);
    }
  }

  @Test
  void oneLongTextDoesNotLengthenTheOthers() {
    ScoringTask task = scoring(text(Phase.TEST), "mean");
    int[] lengths = IntStream.range(0, 38).map(i -> i == 20 ? 37 : 1 + i % 8).toArray();
    try (Batch batch = ExecutorRuntime.shared().batch(task.fields(), lengths.length)) {
      assertThat(
              Group.forScoring(
                  HandMade.filled(batch, texts(lengths)), task.ragged(), GroupLimit.NONE, 16, true))
          .map(group -> group.size() + " x " + group.lengths().get(0))
          .containsExactly("1 x 40", "16 x 8", "16 x 8", "6 x 8");
    }
  }

  @Test
  void anOutputThatPaddingWouldSpoilTurnsPaddingOff() {
    Graph shifted =
        HandMade.withLayer(
            text(Phase.TEST),
            "tokens",
            context -> {
              Value x = context.input(0);
              context.combines(1, 2);
              context.output(
                  0,
                  x.reshape(x.dim(0), x.dim(1), 1)
                      .repeatedTo(Shape.of(x.dim(0), x.dim(1), 2))
                      .reshape(x.dim(0), 2 * x.dim(1)));
            });
    ScoringTask task = scoring(shifted, "tokens");
    assertThat(task.ragged().pads()).isFalse();
    assertThat(score("portable", task, texts(3, 5)).get(0)[0]).hasSize(6);
  }

  @Test
  void aLengthThatTheNetRefusesIsNamedWithItsColumn() {
    assertRefused(
        scoring(sound(Phase.TEST), "scores"),
        sounds(2).get(0),
        "column \"a\" has a row of length 2, which the net does not take",
        "layer \"frames\"");
    ScoringTask text = scoring(text(Phase.TEST), "mean");
    assertRefused(text, texts(MOST_TOKENS + 1).get(0), "length 44", "too many tokens");
    assertRefused(text, texts(0).get(0), "expected a length of at least 1");
    assertRefused(
        text,
        Map.of("x", new double[3], Port.MASK, new double[4]),
        "column \"a\" has a row of length 3 and column \"b\" has a row of length 4; expected one"
            + " length");
  }

  /** A worker for each row sums the same terms by another way. */
  @ParameterizedTest
  @ValueSource(strings = {"portable", "cpu", "cuda"})
  void aStepOnGroupsIsTheStepOnTheWholeBatch(String device) throws Exception {
    var plain = new Blueprint(sound(Phase.TRAIN), Goal.training(List.of()));
    List<Map<String, double[]>> rows = sounds(5, 9, 3, 5, 6, 9);
    assertLikeSingleRows(device, new TrainingTask(plain, Workers.SGD, 3), rows);
    SolverSettings adam = Workers.SGD.with("iter_size", 2).with("clip_gradients", 0.5);
    assertLikeSingleRows(device, new TrainingTask(FitEdits.weighted(plain), adam, 3), rows);
  }

  @ParameterizedTest
  @ValueSource(strings = {"portable", "cpu", "cuda"})
  void aStepOnPaddedRowsIsTheStepOnEachAlone(String device) throws Exception {
    var blueprint = new Blueprint(text(Phase.TRAIN), Goal.training(List.of()));
    assertThat(new RaggedInputs(blueprint).pads()).isTrue();
    assertLikeSingleRows(
        device, new TrainingTask(blueprint, Workers.SGD, 3), texts(3, 42, 8, 17, 1, 9));
  }

  @Test
  void aValidationReportCountsEachRowOnce() {
    Graph graph = sound(Phase.TEST);
    var blueprint =
        new Blueprint(graph, new Goal(List.of(), List.of(), true, Goal.Gradients.NONE, List.of()));
    ScoringTask task = seeded(blueprint);
    List<Map<String, double[]>> rows = sounds(5, 5, 5, 5, 5, 7, 4);
    try (var runtime = runtime();
        Scorer scorer = runtime.scorer(new Placement("portable", 0, 1), task);
        Batch batch = runtime.batch(task.fields(), rows.size())) {
      float[] sum = new float[blueprint.report().size()];
      for (Map<String, double[]> row : rows) {
        scorer.score(HandMade.filled(batch, List.of(row)));
        blueprint.report().merge(sum, scorer.report());
      }
      scorer.score(HandMade.filled(batch, rows));
      assertThat(scorer.report()).containsExactly(sum, within(1e-5f));
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aShardKeepsRaggedRowsOfEveryType(boolean encrypted) {
    List<Field> fields =
        Stream.of(DataType.values())
            .filter(type -> type != DataType.BFLOAT16)
            .map(type -> new Field(type.name(), type, Shape.of(1, 2), 0, null))
            .toList();
    int[] lengths = {3, 3, 0, 40_000, 1};
    try (var shard = new Shard(fields, folder, encrypted);
        Batch batch = ExecutorRuntime.shared().batch(fields, 5)) {
      for (int length : lengths) {
        shard.append(HandMade.row(fields, typed(length)).view());
      }
      assertThat(shard.bytes()).isEqualTo(5 * 4 * Integer.BYTES + 40_007 * 2 * (4 + 4 + 1 + 1));
      int[] order = {4, 2, 3, 0, 3};
      shard.gather(order, 0, order.length, batch);
      for (int place = 0; place < order.length; place++) {
        for (int column = 0; column < fields.size(); column++) {
          Field field = fields.get(column);
          var bytes = batch.bytes(column, place);
          double[] found = new double[2 * batch.length(column, place)];
          Arrays.setAll(found, i -> field.type().get(bytes, i));
          assertThat(found).isEqualTo(typed(lengths[order[place]]).get(field.name()));
        }
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"portable", "cpu", "cuda"})
  void aFeedOfRaggedRowsGivesTheWeightsOfPlainSteps(String device) {
    TestDevices.requireUsable(device);
    var task =
        new TrainingTask(
            new Blueprint(sound(Phase.TRAIN), Goal.training(List.of())), Workers.SGD, 3);
    List<Map<String, double[]>> rows = sounds(5, 5, 3, 7, 5, 4);
    int[][] batches = {{0, 1, 4}, {2, 3, 5}, {}, {1, 2}, {0, 4}, {3, 4, 5}, {0, 1, 2}};
    var placement = new Placement(device, 0, 1);
    float[] start = task.initialWeights(Weights.NONE);
    try (var runtime = runtime();
        Trainer fed = runtime.trainer(placement, task, start, 0, Exchange.ALONE);
        Trainer plain = runtime.trainer(placement, task, start, 0, Exchange.ALONE);
        Batch batch = runtime.batch(task.fields(), 3);
        var shard = new Shard(task.fields(), folder)) {
      rows.forEach(row -> shard.append(HandMade.row(task.fields(), row).view()));
      try (BatchFeed feed = runtime.feed(fed, shard, 3, n -> batches[(int) n], batches.length)) {
        for (int[] numbers : batches) {
          feed.load();
          fed.learn();
          plain.step(HandMade.filled(batch, IntStream.of(numbers).mapToObj(rows::get).toList()));
        }
        assertThat(fed.weights()).containsExactly(plain.weights()).isNotEqualTo(start);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"portable", "cpu", "cuda"})
  void integersStayExactFromARowToItsOutput(String device) {
    Graph graph =
        HandMade.withPorts(
            Rig.graph(
                input("x", 1, 2) + layer("ReLU", "x", "same", "") + layer("ReLU", "x", "any", ""),
                Phase.TEST),
            Map.of("x", Port.fixed(Shape.of(1, 2), DataType.INT32)));
    graph =
        HandMade.withLayer(graph, "same", context -> context.output(0, context.input(0).copy()));
    graph =
        HandMade.withLayer(
            graph, "any", context -> context.output(0, context.input(0).cast(DataType.BOOL)));
    double[] first = {20_000_001, 0};
    double[] second = {Integer.MIN_VALUE, Integer.MAX_VALUE};
    List<double[][]> outputs =
        score(
            device,
            scoring(graph, "same", "any"),
            List.of(Map.of("x", first), Map.of("x", second)));
    assertThat(outputs.get(0)).isDeepEqualTo(new double[][] {first, second});
    assertThat(outputs.get(1)).isDeepEqualTo(new double[][] {{1, 0}, {1, 1}});
  }

  private static void assertLikeSingleRows(
      String device, TrainingTask task, List<Map<String, double[]>> rows) throws Exception {
    Workers.Filler filler =
        (batch, first, count) -> HandMade.filled(batch, rows.subList(first, first + count));
    Workers.Outcome expected = Workers.train("portable", task, filler, 4, 1, 1, 1, 1, 1, 1);
    assertThat(expected.weights).isNotEqualTo(task.initialWeights(Weights.NONE));
    for (int[] shards : new int[][] {{6}, {4, 0, 1, 1}}) {
      Workers.Outcome found = Workers.train(device, task, filler, 4, shards);
      assertThat(found.weights).containsExactly(expected.weights, within(1e-5f));
      for (int i = 0; i < found.report.length; i++) {
        assertThat(found.report[i])
            .isCloseTo(expected.report[i], within(1e-5f * Math.max(1, expected.report[i])));
      }
    }
  }

  private static void assertRefused(ScoringTask task, Map<String, double[]> row, String... words) {
    assertThatThrownBy(
            () -> task.ragged().require(HandMade.row(task.fields(), row), List.of("a", "b")))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll(words);
  }

  private static Graph sound(Phase phase) {
    return HandMade.withPorts(
        Rig.graph(SOUND, phase),
        Map.of("x", new Port(Shape.of(1, 2, 8), DataType.FLOAT32, Lengths.EXACT, 2)));
  }

  /** Each token is x + 1, so padding is not 0 there, and their mean heeds the mask. */
  private static Graph text(Phase phase) {
    Graph graph =
        HandMade.withPorts(
            Rig.graph(TEXT, phase),
            Map.of(
                "x",
                new Port(Shape.of(1, 8), DataType.FLOAT32, Lengths.MASKED, 1),
                Port.MASK,
                new Port(Shape.of(1, 8), DataType.INT32, Lengths.MASKED, 1)));
    graph =
        HandMade.withLayer(
            graph,
            "tokens",
            context -> {
              context.require(context.input(0).dim(1) <= MOST_TOKENS, "too many tokens");
              context.output(0, context.input(0).affine(1, 1));
            });
    return HandMade.withLayer(
        graph,
        "mean",
        context -> {
          Value mask = context.input(1).cast(DataType.FLOAT32);
          Shape each = Shape.of(mask.dim(0), 1);
          context.combines(1, 2);
          context.output(0, context.input(0).times(mask).sumTo(each).over(mask.sumTo(each)));
        });
  }

  private static List<Map<String, double[]>> sounds(int... lengths) {
    var random = new SplittableRandom(1);
    return IntStream.range(0, lengths.length)
        .mapToObj(
            i ->
                Map.of(
                    "x",
                    random.doubles(2L * lengths[i], -1, 1).toArray(),
                    "label",
                    new double[] {i % 3},
                    FitEdits.WEIGHT,
                    new double[] {0.5 + i}))
        .toList();
  }

  private static List<Map<String, double[]>> texts(int... lengths) {
    var random = new SplittableRandom(2);
    return IntStream.range(0, lengths.length)
        .mapToObj(
            i ->
                Map.of(
                    "x",
                    random.doubles(lengths[i], -1, 1).toArray(),
                    Port.MASK,
                    DoubleStream.generate(() -> 1).limit(lengths[i]).toArray(),
                    "label",
                    new double[] {i % 3}))
        .toList();
  }

  private static Map<String, double[]> typed(int length) {
    return Map.of(
        "FLOAT32", IntStream.range(0, 2 * length).mapToDouble(i -> i + 0.5).toArray(),
        "INT32", IntStream.range(0, 2 * length).mapToDouble(i -> 20_000_001 + i).toArray(),
        "UINT8", IntStream.range(0, 2 * length).mapToDouble(i -> (i + length) % 256).toArray(),
        "BOOL", IntStream.range(0, 2 * length).mapToDouble(i -> i % 2).toArray());
  }

  private static ScoringTask scoring(Graph graph, String... outputs) {
    return seeded(
        new Blueprint(graph, Goal.inference(Stream.of(outputs).map(graph.blobs()::get).toList())));
  }

  private static ScoringTask seeded(Blueprint blueprint) {
    float[] flat = blueprint.parameters().initial(Weights.NONE, 1);
    return ScoringTask.of(blueprint, blueprint.parameters().weights("seeded", flat));
  }

  private static List<double[][]> score(
      String device, ScoringTask task, List<Map<String, double[]>> rows) {
    TestDevices.requireUsable(device);
    try (var runtime = runtime();
        Scorer scorer = runtime.scorer(new Placement(device, 0, 1), task);
        Batch batch = runtime.batch(task.fields(), rows.size())) {
      return scorer.score(HandMade.filled(batch, rows));
    }
  }

  private static ExecutorRuntime runtime() {
    return new ExecutorRuntime((name, gpu) -> TestDevices.open(name), Duration.ZERO);
  }
}
