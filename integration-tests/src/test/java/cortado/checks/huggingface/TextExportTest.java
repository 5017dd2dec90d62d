package cortado.checks.huggingface;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import cortado.checks.support.Engines;
import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.Storage;
import cortado.runtime.format.export.ModelParts;
import cortado.runtime.format.export.OnnxExport;
import cortado.runtime.format.huggingface.BaseModel;
import cortado.runtime.format.huggingface.HeadLabels;
import cortado.runtime.format.huggingface.TextRig;
import cortado.runtime.format.huggingface.TinyModels;
import cortado.runtime.format.huggingface.files.ModelFiles;
import cortado.runtime.graph.TrainedNet;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** ONNX Runtime gives Cortado's outputs for exported text models, on padded batches. */
class TextExportTest {
  private static final List<String> TEXTS =
      List.of("the film was very good .", "", "zebra [PAD] cat | where is my card ?");

  @TempDir Path folder;

  static List<String> types() {
    return TinyModels.TYPES;
  }

  @ParameterizedTest
  @MethodSource("types")
  void aClassifier(String type) {
    HeadLabels labels = HeadLabels.numbered(3, HeadLabels.Problem.SINGLE_LABEL);
    TrainedNet net = open(TinyModels.write(folder, type, labels)).withOwnHead();
    Map<String, Blob> got =
        run(ModelParts.of(net, "cortado.ml.NeuralNetClassificationModel", Map.of(), null));
    assertThat(got).containsOnlyKeys("rawPrediction", "probability", "prediction");
    assertThat(got.get("rawPrediction").values())
        .containsExactly(TextRig.score("cpu", net, TEXTS), within(1e-5f));
  }

  @ParameterizedTest
  @ValueSource(strings = {"gelu_new", "quick_gelu", "silu"})
  void anEmbedderWithEveryModule(String activation) {
    ModelFiles files =
        TinyModels.with(
            TinyModels.files("bert")
                .edited(ModelFiles.CONFIG, config -> config.put("hidden_act", activation)),
            "modules.json",
            TinyModels.modules("Pooling", "Dense", "LayerNorm", "Normalize"),
            "1_Pooling/config.json",
            "{'pooling_mode': ['lasttoken', 'weightedmean', 'cls', 'mean_sqrt_len_tokens', 'max',"
                + " 'mean']}",
            "2_Dense/config.json",
            "{'out_features': 7, 'use_residual': true}",
            "config_sentence_transformers.json",
            "{'truncate_dim': 5}");
    TrainedNet net = open(TinyModels.write(folder, files)).embedder();
    Blob got = run(ModelParts.of(net)).get("embedding");
    assertThat(got.shape()).isEqualTo(Shape.of(3, 5));
    assertThat(got.values()).containsExactly(TextRig.score("cpu", net, TEXTS), within(1e-5f));
  }

  private static BaseModel open(String folder) {
    return BaseModel.open(Storage.LOCAL, folder, folder);
  }

  private Map<String, Blob> run(ModelParts model) {
    Path file = folder.resolve("model.onnx");
    OnnxExport.of(model, file.toString()).write(Storage.LOCAL, false);
    List<int[]> rows = TextRig.encode(model.net(), TEXTS);
    long[][][] fed = new long[3][rows.size()][12];
    for (int row = 0; row < rows.size(); row++) {
      for (int token = 0; token < rows.get(row).length / 2; token++) {
        fed[0][row][token] = rows.get(row)[2 * token];
        fed[1][row][token] = rows.get(row)[2 * token + 1];
        fed[2][row][token] = 1;
      }
    }
    return Engines.onnxRuntime(
        file, Map.of("input_ids", fed[0], "token_type_ids", fed[1], "attention_mask", fed[2]));
  }
}
