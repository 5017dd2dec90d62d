package cortado.runtime.format.huggingface;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.Precision;
import cortado.kernels.Shape;
import cortado.kernels.TestDevices;
import cortado.runtime.Blob;
import cortado.runtime.Storage;
import cortado.runtime.exec.Rig;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.layout.Parameter;
import cortado.runtime.layout.ParameterTable;
import cortado.runtime.model.Blueprints;
import cortado.runtime.model.FitEdits;
import cortado.runtime.model.PredictorNet;
import cortado.runtime.model.Target;
import cortado.runtime.plan.Blueprint;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * What holds for every architecture. The comparison with Python's libraries is an integration test.
 */
@Timeout(120)
class TextModelsTest {
  private static final HeadLabels LABELS = HeadLabels.numbered(3, HeadLabels.Problem.SINGLE_LABEL);
  private static final List<String> TEXTS =
      List.of("the film was very good .", "", "zebra [PAD] cat | where is my card ?");
  private static final List<String> PAIRS =
      List.of("a red cat | the cat", "my card | lost money ?", "good food | great book");

  @TempDir Path folder;

  static List<String> types() {
    return TinyModels.TYPES;
  }

  static BaseModel open(String folder) {
    return BaseModel.open(Storage.LOCAL, folder, folder);
  }

  private TrainedNet classifier(String type) {
    return open(TinyModels.write(folder, type, LABELS)).withOwnHead();
  }

  @ParameterizedTest
  @MethodSource("types")
  void aRowsEmbeddingDoesNotDependOnItsBatch(String type) {
    TrainedNet net = open(TinyModels.writeSentenceModel(folder, type)).embedder();
    float[] all = TextRig.score("cpu", net, TEXTS);
    for (int row = 0; row < TEXTS.size(); row++) {
      float[] alone = TextRig.score("portable", net, TEXTS.subList(row, row + 1));
      assertThat(Arrays.copyOfRange(all, row * alone.length, (row + 1) * alone.length))
          .containsExactly(alone, within(1e-5f));
      assertThat(IntStream.range(0, alone.length).mapToDouble(i -> alone[i] * alone[i]).sum())
          .isCloseTo(1, within(1e-5));
    }
  }

  @ParameterizedTest
  @CsvSource({"fp32, 0.999999", "bf16, 0.9999", "int8, 0.999"})
  void aRoundedEmbeddingIsCloseAndKeepsToItsRow(String precision, double cosine) {
    TrainedNet net = open(TinyModels.writeWide(folder)).embedder();
    float[] exact = TextRig.score("portable", net, TEXTS.subList(0, 1));
    float[] alone = TextRig.score("cpu", precision, net, TEXTS.subList(0, 1));
    assertThat(cosine(alone, exact)).isGreaterThan(cosine);
    assertThat(Arrays.copyOf(TextRig.score("cpu", precision, net, TEXTS), alone.length))
        .containsExactly(alone, within(1e-5f));
  }

  @Test
  void aStepInBfloat16FollowsTheGradientAndInt8TrainsInFloats() {
    TrainedNet net = open(TinyModels.writeWide(folder)).withNewHead(LABELS);
    assertThat(plan(net).withPrecision("int8").precision()).isEqualTo(Precision.FP32);
    float[] labels = Rig.blob(i -> i % 3, TEXTS.size()).values();
    try (TextRig exact = TextRig.training("cpu", net, TEXTS, labels);
        TextRig rounded = TextRig.training("cpu", net, TEXTS, labels)) {
      rounded.rig().backend.allow(Precision.BF16);
      assertThat(cosine(rounded.rig().gradients(), exact.rig().gradients())).isGreaterThan(0.9995);
    }
  }

  /** MPNet has the bias, and BERT the types. Dropout draws the same on every backend. */
  @ParameterizedTest
  @CsvSource({"cpu,bert,0", "cpu,mpnet,0", "cpu,distilbert,2", "cuda,bert,2", "cuda,mpnet,0"})
  void everyBackendGivesTheSameStep(String device, String type, int rank) {
    TrainedNet whole = classifier(type);
    TrainedNet net = rank == 0 ? whole : withRandomAdapters(Tuning.withLora(whole, rank));
    try (TextRig expected = TextRig.training("portable", net, TEXTS, 2, 0, 1);
        TextRig got = TextRig.training(device, net, TEXTS, 2, 0, 1)) {
      assertThat(got.rig().forward()).isCloseTo(expected.rig().forward(), within(1e-5));
      assertThat(got.rig().gradients()).containsExactly(expected.rig().gradients(), within(2e-5f));
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void gradientsWithDropoutFollowTheLoss(boolean pairs) {
    TrainedNet net =
        pairs
            ? Tuning.withPairLoss(open(TinyModels.write(folder, "mpnet")).embedder())
            : classifier("mpnet");
    try (TextRig run =
        pairs
            ? TextRig.training("portable", net, PAIRS)
            : TextRig.training("portable", net, TEXTS, 2, 0, 1)) {
      Rig rig = run.rig();
      float[] weights = rig.weights();
      float[] gradient = rig.gradients();
      for (Parameter p : rig.blueprint.parameters().distinct()) {
        int at =
            IntStream.range(p.offset(), p.end())
                .boxed()
                .max(Comparator.comparing(i -> Math.abs(gradient[i])))
                .orElseThrow();
        double[] losses = new double[2];
        for (int side = 0; side < 2; side++) {
          float[] moved = weights.clone();
          moved[at] += side == 0 ? 2e-3f : -2e-3f;
          rig.setWeights(moved);
          losses[side] = rig.forward();
        }
        assertThat((losses[0] - losses[1]) / 4e-3)
            .as(p.owner())
            .isCloseTo(gradient[at], within(1e-3 + 0.01 * Math.abs(gradient[at])));
      }
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void thePairLossRanksEachPositiveAmongTheOthers(String device) {
    TrainedNet plain = open(TinyModels.writeSentenceModel(folder, "roberta")).embedder();
    List<String> anchors = List.of("a red cat", "my card", "good food", "the cat");
    List<String> positives = List.of("the cat", "lost money ?", "lost money ?", "blue dog");
    float[] a = TextRig.score("portable", plain, anchors);
    float[] b = TextRig.score("portable", plain, positives);
    int width = TinyModels.WIDTH;
    double loss = 0;
    for (int i = 0; i < 4; i++) {
      double sum = 0;
      for (int j = 0; j < 4; j++) {
        double score = 0;
        for (int k = 0; k < width; k++) {
          score += 20 * a[i * width + k] * b[j * width + k];
        }
        // The pairs 0 and 3 share a text, and so do 1 and 2.
        sum += i + j == 3 ? 0 : Math.exp(score);
        loss -= i == j ? score : 0;
      }
      loss += Math.log(sum);
    }
    List<String> pairs =
        IntStream.range(0, 4).mapToObj(i -> anchors.get(i) + " | " + positives.get(i)).toList();
    try (TextRig run =
        TextRig.training(device, Tuning.withoutDropout(Tuning.withPairLoss(plain)), pairs)) {
      assertThat(run.rig().forward()).isCloseTo(loss / 4, within(1e-4));
    }
  }

  @Test
  void pairsCanBeWeightedAndSplit() {
    TrainedNet net = Tuning.withPairLoss(open(TinyModels.write(folder, "bert")).embedder());
    Blueprint training = FitEdits.weighted(Blueprints.training(net.spec()));
    training.requireAnyBatchSize();
    assertThat(training.inputs()).containsOnlyKeys(FitEdits.WEIGHT, HuggingFaceNet.TOKENS);
    training.requireSplittableBatch();
  }

  @Test
  void mergedAdaptersScoreAsTheyTrained() {
    TrainedNet base = classifier("bert");
    TrainedNet adapted = withRandomAdapters(Tuning.withLora(base, 3));
    TrainedNet merged = Tuning.finished(adapted);
    float[] scores = TextRig.score("cpu", merged, TEXTS);
    assertThat(scores).containsExactly(TextRig.score("cpu", adapted, TEXTS), within(1e-5f));
    assertThat(Rig.distance(scores, TextRig.score("cpu", base, TEXTS))).isGreaterThan(0.01);
    assertThat(merged.weights().layers().keySet()).isEqualTo(base.weights().layers().keySet());
  }

  @Test
  void onlyWhatIsTunedLearnsAndOnlyMatricesDecay() {
    TrainedNet net = open(TinyModels.write(folder, "bert")).withNewHead(LABELS);
    List<String> head = List.of("pooler.dense/0", "pooler.dense/1", "classifier/0", "classifier/1");
    assertThat(plan(net).parameters().missingFrom(net.weights()))
        .containsExactly("pooler.dense", "classifier");
    assertThat(plan(net).parameters().distinct())
        .allMatch(p -> p.isLearned() && p.decayFactor() == (p.shape().rank() == 2 ? 1 : 0));
    assertThat(learned(Tuning.withFrozenBase(net))).isEqualTo(head);
    assertThat(learned(Tuning.withLora(net, 2)))
        .hasSize(2 * 4 * 2 + head.size())
        .allMatch(name -> name.contains(".lora/") || head.contains(name));
    // Each of two layers has four 16 x 16 modules and two 16 x 24 ones. A bias is padded to 16.
    assertThat(plan(Tuning.withLora(net, 2)).state().size())
        .isEqualTo(2 * 2 * (4 * 32 + 2 * 40) + 16 * 17 + 16 * 3 + 16);
  }

  @ParameterizedTest
  @CsvSource({"bert,34", "roberta,33", "mpnet,32"})
  void aTextMayFillAllPositions(String type, int limit) {
    TrainedNet net = open(TinyModels.write(folder, type)).embedder();
    HuggingFaceNet spec = Tuning.spec(net);
    assertThat(spec.tokenLimit()).isEqualTo(limit);
    assertThat(spec.maxTokens()).isEqualTo(TinyModels.MAX_TOKENS);
    var longer = new TrainedNet(spec.withMaxTokens(limit), net.weights());
    List<String> text = List.of("cat ".repeat(99));
    assertThat(TextRig.encode(longer, text).get(0)).hasSize(2 * limit);
    assertThat(TextRig.score("cpu", longer, text)).hasSize(TinyModels.WIDTH);
    assertThatThrownBy(() -> spec.textEncoder(limit + 1))
        .hasMessageContainingAll("maxTokens", "the " + limit);
  }

  private static double cosine(float[] a, float[] b) {
    return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
  }

  private static double dot(float[] a, float[] b) {
    return IntStream.range(0, a.length).mapToDouble(i -> (double) a[i] * b[i]).sum();
  }

  private static Blueprint plan(TrainedNet net) {
    return new PredictorNet(net.spec(), "", Target.CLASS, List.of()).training().blueprint();
  }

  private static List<String> learned(TrainedNet net) {
    return plan(net).parameters().distinct().stream()
        .filter(Parameter::isLearned)
        .map(Parameter::owner)
        .toList();
  }

  private static TrainedNet withRandomAdapters(TrainedNet net) {
    var random = new SplittableRandom(2);
    ParameterTable table = plan(net).parameters();
    float[] flat = Blob.of(Shape.of(table.size()), i -> 0.1 * random.nextGaussian()).values();
    return new TrainedNet(net.spec(), table.weights("adapters", flat).plus(net.weights()));
  }
}
