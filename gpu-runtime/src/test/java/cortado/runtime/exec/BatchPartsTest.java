package cortado.runtime.exec;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.Device;
import cortado.kernels.TestDevices;
import cortado.runtime.Storage;
import cortado.runtime.data.Batch;
import cortado.runtime.format.huggingface.BaseModel;
import cortado.runtime.format.huggingface.HeadLabels;
import cortado.runtime.format.huggingface.HuggingFaceNet;
import cortado.runtime.format.huggingface.TextRig;
import cortado.runtime.format.huggingface.TinyModels;
import cortado.runtime.format.huggingface.Tuning;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.layout.Report;
import cortado.runtime.model.Blueprints;
import cortado.runtime.model.FitEdits;
import cortado.runtime.model.PredictorNet;
import cortado.runtime.model.Target;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.program.Exchange;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A batch that a device has no room for is computed in parts, with the same result. */
class BatchPartsTest {
  private static final long ROOMY = 1L << 30;
  private static final long TIGHT = 200_000;
  private static final List<String> TEXTS =
      IntStream.range(0, 11)
          .mapToObj(i -> String.join(" ", TinyModels.WORDS.subList(i, 2 * i + i % 3)))
          .toList();

  private static TrainedNet net;
  private static TrainedNet embedder;
  private static PredictorNet.Supervised training;
  private static TrainingTask task;

  @BeforeAll
  static void read(@TempDir Path dir) {
    String folder =
        TinyModels.write(dir, "bert", HeadLabels.numbered(3, HeadLabels.Problem.SINGLE_LABEL));
    net = Tuning.withoutDropout(BaseModel.open(Storage.LOCAL, folder, "tiny").withOwnHead());
    training = new PredictorNet(net.spec(), "", Target.CLASS, List.of()).training();
    task = new TrainingTask(training.blueprint(), Workers.SGD, 1);
    String sentences = TinyModels.writeSentenceModel(dir.resolve("sentences"), "bert");
    embedder = Tuning.withPairLoss(BaseModel.open(Storage.LOCAL, sentences, "tiny").embedder());
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void aStepInPartsIsAWholeStep(String device) {
    float[] whole = step(device, ROOMY, false);
    assertThat(whole).isNotEqualTo(task.initialWeights(net.weights()));
    assertThat(step(device, TIGHT, true)).containsExactly(whole, within(2e-6f));
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void scoresInPartsAreEachRowsOwn(String device) {
    var scoring = ScoringTask.of(Blueprints.scoring(net.spec(), List.of()), net.weights());
    float[] expected = TextRig.score("portable", net, TEXTS);
    for (long free : new long[] {ROOMY, TIGHT}) {
      try (ExecutorRuntime runtime = runtime(device, free);
          Scorer scorer = runtime.scorer(new Placement(device, 0, 1), scoring);
          Batch batch = runtime.batch(scoring.fields(), TEXTS.size())) {
        double[] scores =
            Stream.of(scorer.score(HandMade.filled(batch, rows())).get(0))
                .flatMapToDouble(Arrays::stream)
                .toArray();
        assertThat(scores)
            .containsExactly(
                IntStream.range(0, expected.length).mapToDouble(i -> expected[i]).toArray(),
                within(1e-5));
      }
    }
  }

  @Test
  void aHostWithoutRoomForTheWeightsIsRefused() {
    assertThatThrownBy(() -> MemoryBudget.requireRoom(task, 1 << 20))
        .hasMessageContaining("spark.executor.memoryOverhead");
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void pairsInPartsKeepAllTheirNegatives(String device) {
    TrainedNet steady = Tuning.withoutDropout(embedder);
    float[] whole = step("portable", onPairs(steady), steady, pairs(), ROOMY, false);
    assertThat(Rig.distance(whole, onPairs(steady).initialWeights(steady.weights())))
        .isGreaterThan(0.01);
    assertThat(step(device, onPairs(steady), steady, pairs(), TIGHT, true))
        .containsExactly(whole, within(5e-6f));
  }

  @Test
  void pairsOnSeveralWorkersKeepAllTheirNegatives() throws Exception {
    TrainingTask tuning = onPairs(Tuning.withoutDropout(embedder));
    Workers.Filler filler =
        (batch, first, count) -> HandMade.filled(batch, pairs().subList(first, first + count));
    Workers.Outcome alone = Workers.train("cpu", tuning, filler, 2, 11);
    Workers.Outcome shared = Workers.train("cpu", tuning, filler, 2, 0, 7, 1, 3);
    assertThat(shared.weights).containsExactly(alone.weights, within(2e-5f));
    assertThat(Workers.train("cpu", tuning, filler, 1, 0).report).containsOnly(0);
    Report report = tuning.blueprint().report();
    assertThat(report.loss(shared.report)).isCloseTo(report.loss(alone.report), within(1e-4));
    int count = report.losses().get(0).ratio().countAt();
    assertThat(shared.report[count]).isEqualTo(alone.report[count]);
  }

  @Test
  void validationPairsInPartsKeepAllTheirNegatives() {
    Blueprint validation = FitEdits.weighted(Blueprints.validation(embedder.spec()));
    var scoring = ScoringTask.of(validation, embedder.weights());
    double[] losses = new double[2];
    for (int i = 0; i < 2; i++) {
      try (ExecutorRuntime runtime = runtime("cpu", i == 0 ? ROOMY : TIGHT);
          Scorer scorer = runtime.scorer(new Placement("cpu", 0, 1), scoring);
          Batch batch = runtime.batch(scoring.fields(), TEXTS.size())) {
        scorer.score(HandMade.filled(batch, pairs()));
        losses[i] = validation.report().loss(scorer.report());
      }
    }
    assertThat(losses[1]).isGreaterThan(0.1).isCloseTo(losses[0], within(1e-5));
  }

  private static TrainingTask onPairs(TrainedNet tuned) {
    return new TrainingTask(FitEdits.weighted(Blueprints.training(tuned.spec())), Workers.SGD, 1);
  }

  /** Each second text is another pair's first. */
  private static List<Map<String, double[]>> pairs() {
    List<int[]> tokens =
        TextRig.encode(
            embedder,
            IntStream.range(0, 11)
                .mapToObj(i -> TEXTS.get(i) + " | " + TEXTS.get((i + 4) % 11))
                .toList());
    return IntStream.range(0, tokens.size())
        .mapToObj(
            i ->
                Map.of(
                    HuggingFaceNet.TOKENS,
                    IntStream.of(tokens.get(i)).asDoubleStream().toArray(),
                    FitEdits.WEIGHT,
                    new double[] {1 + i % 3}))
        .toList();
  }

  private static float[] step(String device, long free, boolean inParts) {
    return step(device, task, net, rows(), free, inParts);
  }

  private static float[] step(
      String device,
      TrainingTask task,
      TrainedNet net,
      List<Map<String, double[]>> rows,
      long free,
      boolean inParts) {
    try (ExecutorRuntime runtime = runtime(device, free);
        Trainer trainer =
            runtime.trainer(
                new Placement(device, 0, 1),
                task,
                task.initialWeights(net.weights()),
                0,
                Exchange.ALONE);
        Batch batch = runtime.batch(task.fields(), TEXTS.size())) {
      HandMade.filled(batch, rows);
      assertThat(trainer.groups(batch).size() > 1).isEqualTo(inParts);
      trainer.step(batch);
      return trainer.weights();
    }
  }

  private static List<Map<String, double[]>> rows() {
    List<int[]> tokens = TextRig.encode(net, TEXTS);
    return IntStream.range(0, tokens.size())
        .mapToObj(
            i ->
                Map.of(
                    HuggingFaceNet.TOKENS,
                    IntStream.of(tokens.get(i)).asDoubleStream().toArray(),
                    training.label(),
                    new double[] {i % 3}))
        .toList();
  }

  /** Returns a runtime whose device says that it has so many bytes free. */
  private static ExecutorRuntime runtime(String name, long free) {
    TestDevices.requireUsable(name);
    return new ExecutorRuntime(
        (unused, gpu) -> {
          Device device = TestDevices.open(name);
          return (Device)
              Proxy.newProxyInstance(
                  Device.class.getClassLoader(),
                  new Class<?>[] {Device.class},
                  (proxy, method, arguments) ->
                      switch (method.getName()) {
                        case "freeBytes" -> free;
                        case "equals" -> proxy == arguments[0];
                        default -> method.invoke(device, arguments);
                      });
        },
        Duration.ofSeconds(1));
  }
}
