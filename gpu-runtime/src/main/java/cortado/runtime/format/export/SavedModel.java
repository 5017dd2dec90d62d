package cortado.runtime.format.export;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import cortado.runtime.BadInputException;
import cortado.runtime.Storage;
import cortado.runtime.graph.TrainedNet;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/** Reads and writes, without Spark, the local folder of a saved model. */
public final class SavedModel {
  private static final ObjectMapper JSON = new ObjectMapper();

  private SavedModel() {}

  /** The folder may also be that of a pipeline or a tuned model that has the model. */
  public static ModelParts read(Path folder) {
    try {
      PipelineFolder pipeline = PipelineFolder.read(folder);
      Path model = pipeline.model();
      var files = new ModelFolder(Storage.LOCAL, model.toString());
      TrainedNet net = files.net();
      Optional<byte[]> saved = files.columns();
      JsonNode columns = saved.isPresent() ? JSON.readTree(saved.get()) : MissingNode.getInstance();
      JsonNode metadata = PipelineFolder.metadata(model);
      String stage = metadata.path("class").asText();
      ObjectNode params = metadata.withObject("/paramMap");
      return new ModelParts(
          net,
          stage,
          params,
          columns,
          pipeline.notes(columns.path("fills")),
          pipeline.lowersCategories());
    } catch (IOException | UncheckedIOException e) {
      throw new BadInputException(folder + ": cannot be read: " + e, e);
    }
  }

  /**
   * Writes a new folder for a NeuralNetModel with every Param at its default, and returns notes on
   * what that leaves out.
   */
  public static List<String> write(ModelParts model, String folder) {
    if (Storage.LOCAL.exists(folder)) {
      throw new BadInputException(folder + " already exists; expected a new folder");
    }
    List<String> notes = new ArrayList<>();
    TrainedNet net = CaffeExport.selfContained(model, notes);
    ObjectNode metadata =
        JSON.createObjectNode()
            .put("class", "cortado.ml.NeuralNetModel")
            .put("timestamp", System.currentTimeMillis())
            .put("sparkVersion", "4.0.0")
            .put("uid", "neuralNet_" + UUID.randomUUID().toString().substring(24));
    metadata.putObject("paramMap");
    metadata.putObject("defaultParamMap");
    Storage.LOCAL.write(folder + "/metadata/part-00000", bytes(metadata));
    ModelFolder.write(Storage.LOCAL, folder, net, model.hasTexts() ? bytes(model.texts()) : null);
    return notes;
  }

  private static byte[] bytes(JsonNode json) {
    return json.toString().getBytes(StandardCharsets.UTF_8);
  }
}
