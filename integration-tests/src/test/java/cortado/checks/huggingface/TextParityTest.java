package cortado.checks.huggingface;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import cortado.checks.support.Child;
import cortado.checks.support.Engines;
import cortado.checks.support.Fixtures;
import cortado.kernels.TestDevices;
import cortado.runtime.Blob;
import cortado.runtime.Storage;
import cortado.runtime.Weights;
import cortado.runtime.exec.Rig;
import cortado.runtime.format.huggingface.BaseModel;
import cortado.runtime.format.huggingface.HeadLabels;
import cortado.runtime.format.huggingface.HuggingFaceNet;
import cortado.runtime.format.huggingface.HuggingFaceWriter;
import cortado.runtime.format.huggingface.TextRig;
import cortado.runtime.format.huggingface.Tuning;
import cortado.runtime.format.huggingface.assembly.Lora;
import cortado.runtime.format.huggingface.blocks.Stored;
import cortado.runtime.format.safetensors.Safetensors;
import cortado.runtime.graph.Node;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.layout.ParameterTable;
import cortado.runtime.model.Blueprints;
import java.io.IOException;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Text models give what {@code transformers}, {@code sentence-transformers} and PEFT give. */
@Tag("slow")
class TextParityTest {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final int RANK = 3;
  private static final List<String> TINY =
      List.of(
          "bert",
          "distilbert-fp16-sharded",
          "roberta-bf16",
          "xlm-roberta",
          "mpnet",
          "pairs",
          "every-module",
          "oldest-layout",
          "reranker");

  /** A model's folder, with the texts that Python has scored. */
  private record Case(Path folder, JsonNode json) {
    static Case read(Path folder) throws IOException {
      return new Case(folder, JSON.readTree(folder.resolve("case.json").toFile()));
    }

    static Case tiny(String name) throws IOException {
      return read(Fixtures.huggingFace("tiny_text").resolve(name));
    }

    TrainedNet net() {
      String model = folder.resolve("model").toString();
      BaseModel base = BaseModel.open(Storage.LOCAL, model, model);
      return json.has("labels") ? base.withOwnHead() : base.embedder();
    }

    List<String> texts() {
      return List.of(JSON.convertValue(json.path("texts"), String[].class));
    }

    /** Returns the largest difference. */
    double assertGivenBy(String device, TrainedNet net) {
      double[] expected =
          Stream.of(JSON.convertValue(json.path("outputs"), double[][].class))
              .flatMapToDouble(DoubleStream::of)
              .toArray();
      float[] got = TextRig.score(device, net, texts());
      assertThat(
              ((HuggingFaceNet) net.spec())
                  .labels()
                  .map(labels -> JSON.valueToTree(labels.names()))
                  .orElse(null))
          .isEqualTo(json.get("labels"));
      return Engines.assertAgree(
          Map.of(folder.toString(), Rig.vector(got)),
          Map.of(folder.toString(), Rig.blob(i -> expected[i], expected.length)));
    }
  }

  static List<String> tiny() {
    return TINY;
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "all-MiniLM-L6-v2",
        "all-mpnet-base-v2",
        "roberta-base",
        "xlm-roberta-base",
        "distilbert-base-uncased-finetuned-sst-2-english",
        "ms-marco-MiniLM-L6-v2"
      })
  void aPublishedModel(String name) throws IOException {
    Case published = Case.read(Fixtures.huggingFace("published_text").resolve(name));
    System.out.printf(
        "%s differs by %.1e%n", name, published.assertGivenBy("cpu", published.net()));
  }

  /** Trained models have channels that are far larger than the rest, and random ones do not. */
  @ParameterizedTest
  @CsvSource({"bf16, 0.999", "int8, 0.99"})
  void aPublishedModelKeepsItsEmbeddingsWhenRounded(String precision, double least)
      throws IOException {
    Case published = Case.read(Fixtures.huggingFace("published_text").resolve("all-mpnet-base-v2"));
    double[][] expected = JSON.convertValue(published.json.path("outputs"), double[][].class);
    float[] got = TextRig.score("cpu", precision, published.net(), published.texts());
    int at = 0;
    for (double[] unit : expected) {
      double cosine = 0;
      for (double value : unit) {
        cosine += value * got[at++];
      }
      assertThat(cosine).isGreaterThan(least);
    }
  }

  @ParameterizedTest
  @MethodSource("tiny")
  void aTinyModelOnEveryBackend(String name) throws IOException {
    Case tiny = Case.tiny(name);
    TestDevices.names().forEach(device -> tiny.assertGivenBy(device, tiny.net()));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"bert", "distilbert-fp16-sharded", "roberta-bf16", "xlm-roberta", "mpnet"})
  void aStepOnClasses(String name) throws IOException {
    Case tiny = Case.tiny(name);
    assertStep("cpu", tiny.net(), tiny.texts(), tiny.folder.resolve("full.safetensors"));
    assertStep("cpu", adapted(tiny), tiny.texts(), tiny.folder.resolve("lora.safetensors"));
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void aStepOnPairs(String device) throws IOException {
    Case tiny = Case.tiny("pairs");
    String[] pairs = JSON.readValue(tiny.folder.resolve("pairs.json").toFile(), String[].class);
    assertStep(
        device,
        Tuning.withPairLoss(tiny.net()),
        List.of(pairs),
        tiny.folder.resolve("pairs.safetensors"));
  }

  @Test
  void pythonLoadsWhatIsWrittenBack(@TempDir Path out) throws Exception {
    Map<String, TrainedNet> nets = new LinkedHashMap<>();
    for (String name : TINY) {
      Case tiny = Case.tiny(name);
      nets.put(name, name.equals("mpnet") || name.equals("bert") ? adapted(tiny) : tiny.net());
    }
    String base = Case.tiny("pairs").folder.resolve("model").toString();
    TrainedNet fresh =
        BaseModel.open(Storage.LOCAL, base, base)
            .withNewHead(new HeadLabels(List.of("sí", "no"), HeadLabels.Problem.MULTI_LABEL));
    ParameterTable table = Blueprints.scoring(fresh.spec(), List.of()).parameters();
    nets.put(
        "new-head",
        new TrainedNet(
            ((HuggingFaceNet) fresh.spec()).withMaxTokens(9),
            table.weights("drawn", table.initial(fresh.weights(), 1))));
    for (var net : nets.entrySet()) {
      Path folder = out.resolve(net.getKey());
      HuggingFaceWriter.write(Storage.LOCAL, folder.resolve("model").toString(), net.getValue());
      ObjectNode asked =
          Case.tiny(TINY.contains(net.getKey()) ? net.getKey() : "mpnet").json.deepCopy();
      JSON.writeValue(folder.resolve("case.json").toFile(), asked.retain("task", "texts"));
    }
    Child python =
        Child.run(
            Map.of("HF_HUB_OFFLINE", "1"),
            Files.readString(Fixtures.huggingFace("tiny_text").resolveSibling("python")),
            "integration-tests/huggingface/text_cases.py",
            out);
    assertThat(python.status()).as(python.err()).isZero();
    for (var net : nets.entrySet()) {
      Case.read(out.resolve(net.getKey())).assertGivenBy("cpu", net.getValue());
    }
  }

  /** Returns the model with the adapters that PEFT drew. */
  private static TrainedNet adapted(Case tiny) {
    Map<String, Blob> step = Safetensors.read(tiny.folder.resolve("lora.safetensors"));
    TrainedNet net = Tuning.withLora(tiny.net(), RANK);
    Map<String, List<Blob>> adapters = new HashMap<>();
    for (Node node : net.spec().graph(Phase.TRAIN).nodes()) {
      if (node.layer() instanceof Lora lora) {
        adapters.put(
            node.name(), lora.stored(node.name()).stream().map(one -> stacked(one, step)).toList());
      }
    }
    return new TrainedNet(net.spec(), net.weights().plus(new Weights("PEFT", adapters)));
  }

  private static Blob stacked(Stored stored, Map<String, Blob> step) {
    Blob all = Blob.zeros(stored.shape());
    FloatBuffer values = all.floats();
    for (String name : stored.names()) {
      step.keySet().stream()
          .filter(key -> key.startsWith("value/") && key.endsWith("." + name))
          .forEach(key -> values.put(step.get(key).values()));
    }
    assertThat(values.remaining()).isZero();
    return all;
  }

  /** A tensor that PyTorch gives no gradient has to have none here. */
  private static void assertStep(String device, TrainedNet net, List<String> texts, Path file) {
    Map<String, Blob> step = Safetensors.read(file);
    try (TextRig run =
        TextRig.training(device, Tuning.withoutDropout(net), texts, step.get("labels").values())) {
      assertThat(run.rig().forward()).isCloseTo(step.get("loss").values()[0], within(1e-5));
      Map<String, Blob> got = new HashMap<>();
      HuggingFaceWriter.tensors(run.holding(run.rig().gradients()))
          .forEach((name, blob) -> got.put("gradient/" + name, blob));
      assertThat(got.keySet())
          .containsAll(step.keySet().stream().filter(key -> key.startsWith("gradient/")).toList());
      double largest = 0;
      for (var gradient : got.entrySet()) {
        float[] ours = gradient.getValue().values();
        float[] theirs =
            step.getOrDefault(gradient.getKey(), Rig.vector(new float[ours.length])).values();
        double size = Rig.distance(theirs, new float[theirs.length]);
        double difference = Rig.distance(ours, theirs);
        assertThat(difference).as(gradient.getKey()).isLessThan(1e-6 + 1e-4 * size);
        largest = Math.max(largest, difference);
      }
      System.out.printf(
          "the gradients of %s differ by %.1e%n",
          file.subpath(file.getNameCount() - 2, file.getNameCount()), largest);
    }
  }
}
