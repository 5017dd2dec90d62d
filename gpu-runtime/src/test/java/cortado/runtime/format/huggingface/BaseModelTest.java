package cortado.runtime.format.huggingface;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import cortado.kernels.Shape;
import cortado.runtime.BadInputException;
import cortado.runtime.Blob;
import cortado.runtime.Storage;
import cortado.runtime.format.export.ModelFolder;
import cortado.runtime.format.safetensors.Safetensors;
import cortado.runtime.graph.TrainedNet;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Reading, saving and refusing a model's folder. */
@Timeout(120)
class BaseModelTest {
  private static final List<String> TEXTS = List.of("the film was good", "my card | where ?");

  @TempDir Path folder;

  private BaseModel open() {
    return TextModelsTest.open(folder.toString());
  }

  private void edit(String file, String json) throws IOException {
    var mapper = new ObjectMapper();
    Path path = folder.resolve(file);
    ObjectNode settings =
        Files.exists(path)
            ? (ObjectNode) mapper.readTree(path.toFile())
            : mapper.createObjectNode();
    settings.setAll((ObjectNode) mapper.readTree(json.replace('\'', '"')));
    mapper.writeValue(path.toFile(), settings);
  }

  private void assertRefused(String... words) {
    assertThatThrownBy(() -> open().embedder())
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll(words);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          config.json | {'model_type': 'gpt2'} | model_type is "gpt2" | xlm-roberta
          config.json | {'model_type': null} | model_type is absent | distilbert
          config.json | {'auto_map': {'AutoModel': 'own.Model'}} | its own Python code | ONNX
          config.json | {'position_embedding_type': 'alibi'} | position_embedding_type is "alibi" | absolute
          config.json | {'hidden_act': 'mish'} | hidden_act is "mish" | gelu
          config.json | {'is_decoder': true} | is_decoder is true | Choose another
          config.json | {'pruned_heads': {'0': [1]}} | pruned_heads | Choose another
          config.json | {'quantization_config': {'bits': 4}} | quantization_config | Choose another
          config.json | {'num_attention_heads': 3} | num_attention_heads is 3 | divides
          config.json | {'hidden_dropout_prob': 1} | hidden_dropout_prob is 1 | below 1
          config.json | {'num_hidden_layers': 1e9} | num_hidden_layers | from 1 to 256
          config.json | {'num_hidden_layers': 3} | no tensor "encoder.layer.2. | config.json
          config.json | {'intermediate_size': 8} | has shape [24, 16]; expected [8, 16] | config.json
          adapter_config.json | {} | PEFT adapter | merge_and_unload
          1_Pooling/config.json | {'pooling_mode': 'median'} | pooling_mode is "median" | lasttoken
          sentence_bert_config.json | {'config_args': {'num_hidden_layers': 1}} | config_args | num_hidden_layers
          sentence_bert_config.json | {'transformer_task': 'fill-mask'} | fill-mask | feature-extraction
          """)
  void aSettingIsRefusedByName(String file, String json, String cause, String remedy)
      throws IOException {
    TinyModels.writeSentenceModel(folder, "bert");
    edit(file, json);
    assertRefused(cause, remedy);
  }

  @Test
  void aModuleIsRefusedByNameButLeavesTheTransformerUsable() throws IOException {
    TinyModels.writeSentenceModel(folder, "bert");
    Files.writeString(folder.resolve("modules.json"), TinyModels.modules("Pooling", "Router"));
    assertRefused("models.Router", "runs no code");
    assertThat(
            open()
                .withNewHead(HeadLabels.numbered(2, HeadLabels.Problem.SINGLE_LABEL))
                .weights()
                .layers())
        .containsKey("embeddings");
    Files.writeString(
        folder.resolve("modules.json"), TinyModels.modules("Pooling").replace("1_Pooling", "../x"));
    assertRefused("../x", "within the model's folder");
  }

  @Test
  void aLengthThatIsNoNumberIsRefused() throws IOException {
    TinyModels.writeSentenceModel(folder, "bert");
    Files.writeString(folder.resolve("sentence_bert_config.json"), "{\"max_seq_length\": \"n/a\"}");
    assertThatThrownBy(() -> ((HuggingFaceNet) open().embedder().spec()).maxTokens())
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("max_seq_length is \"n/a\"", "a number of tokens");
  }

  @Test
  void aTokenizerWithoutALimitGetsAllPositions() throws IOException {
    TinyModels.write(folder, "bert");
    edit("tokenizer_config.json", "{'model_max_length': 1000000000000000019884624838656}");
    assertThat(Tuning.spec(open().embedder()).maxTokens()).isEqualTo(34);
  }

  @Test
  void missingTruncatedAndPickledFilesAreNamed() throws IOException {
    TinyModels.write(folder, "bert");
    assertThatThrownBy(() -> open().withOwnHead()).hasMessageContainingAll("no head", "Fit it");
    Path weights = folder.resolve("model.safetensors");
    byte[] bytes = Files.readAllBytes(weights);
    for (int length : new int[] {0, 100, bytes.length - 1}) {
      Files.write(weights, Arrays.copyOf(bytes, length));
      assertRefused("model.safetensors", "truncated", "again");
    }
    Files.move(weights, folder.resolve("pytorch_model.bin"));
    assertRefused("only pickled weights", "save it again");
    Files.delete(folder.resolve("pytorch_model.bin"));
    assertRefused("has no weights", "model.safetensors");
    edit("model.safetensors.index.json", "{'weight_map': {'a': 'second.safetensors'}}");
    assertRefused("second.safetensors is missing", "again");
    Files.writeString(folder.resolve("config.json"), "{\"model_type\": ");
    assertRefused("config.json is truncated", "again");
    Files.delete(folder.resolve("config.json"));
    assertRefused("has no config.json", "save_pretrained");
  }

  @Test
  void shardsOfHalfFloatsUnderOldNamesGiveTheSameWeights() throws IOException {
    TinyModels.write(folder, "bert");
    Map<String, Blob> tensors = Safetensors.read(folder.resolve("model.safetensors"));
    Files.delete(folder.resolve("model.safetensors"));
    ObjectNode shards = new ObjectMapper().createObjectNode();
    for (var tensor : tensors.entrySet()) {
      String name =
          "bert."
              + tensor
                  .getKey()
                  .replace("Norm.weight", "Norm.gamma")
                  .replace("Norm.bias", "Norm.beta");
      Shape shape = tensor.getValue().shape();
      boolean brain = shards.size() % 2 == 0;
      byte[] header =
          "{\"%s\": {\"dtype\": \"%s\", \"shape\": %s, \"data_offsets\": [0, %d]}}"
              .formatted(name, brain ? "BF16" : "F16", shape, 2 * shape.count())
              .getBytes(StandardCharsets.UTF_8);
      byte[] bytes = new byte[8 + header.length + 2 * shape.count()];
      ByteBuffer file =
          ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).putLong(header.length).put(header);
      while (file.hasRemaining()) {
        file.putShort((short) (brain ? 0xBFC0 : 0xBE00));
      }
      Files.write(folder.resolve(name), bytes);
      shards.put(name, name);
    }
    edit("model.safetensors.index.json", "{'weight_map': " + shards + "}");
    Map<String, Blob> read = HuggingFaceWriter.tensors(open().embedder());
    assertThat(read.keySet()).isEqualTo(tensors.keySet());
    read.values().forEach(blob -> assertThat(blob.values()).containsOnly(-1.5f));
  }

  @Test
  void aSavedModelNeedsNoOtherFile(@TempDir Path saved) throws IOException {
    TinyModels.writeSentenceModel(folder, "mpnet");
    edit(
        "config_sentence_transformers.json",
        "{'prompts': {'q': 'where '}, 'default_prompt_name': 'q'}");
    TrainedNet net = BaseModel.open(Storage.LOCAL, folder.toString(), "owner/name@1234").embedder();
    assertThat(TextRig.encode(net, List.of("")).get(0)).hasSize(2 * 3);
    ModelFolder.write(Storage.LOCAL, saved.toString(), net, null);
    Files.delete(folder.resolve("tokenizer.json"));
    TrainedNet loaded = new ModelFolder(Storage.LOCAL, saved.toString()).net();
    assertThat(Tuning.spec(loaded).origin()).isEqualTo("owner/name@1234");
    assertThat(Tuning.spec(loaded).maxTokens()).isEqualTo(24);
    assertThat(TextRig.score("cpu", loaded, TEXTS)).isEqualTo(TextRig.score("cpu", net, TEXTS));
    assertThatThrownBy(() -> HuggingFaceWriter.write(Storage.LOCAL, folder.toString(), loaded))
        .hasMessageContaining("already has config.json");
    Files.writeString(saved.resolve("data/huggingface/1_Pooling/config.json"), "{}");
    assertThatThrownBy(() -> new ModelFolder(Storage.LOCAL, saved.toString()).net())
        .hasMessageContainingAll("1_Pooling/config.json", "was changed");
  }

  @Test
  void largeWeightsStayOffTheHeapAndOutliveTheirFile() throws Exception {
    TinyModels.write(
        folder,
        TinyModels.files("bert").edited("config.json", config -> config.put("vocab_size", 5000)));
    TrainedNet net = open().embedder();
    float[] before = TextRig.score("cpu", net, TEXTS);
    Files.write(folder.resolve("model.safetensors"), new byte[1]);
    var bytes = new ByteArrayOutputStream();
    try (var out = new ObjectOutputStream(bytes)) {
      out.writeObject(net);
    }
    var copy =
        (TrainedNet)
            new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    ModelFolder.write(Storage.LOCAL, folder.resolve("saved").toString(), copy, null);
    TrainedNet loaded = new ModelFolder(Storage.LOCAL, folder.resolve("saved").toString()).net();
    for (TrainedNet each : List.of(net, copy, loaded)) {
      assertThat(each.weights().layers().get("embeddings").get(0).floats().isDirect()).isTrue();
      assertThat(TextRig.score("cpu", each, TEXTS)).isEqualTo(before);
    }
  }
}
