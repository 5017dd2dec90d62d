package cortado.runtime.export;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.ModelFolder;
import cortado.runtime.spec.Storage;
import cortado.runtime.spec.TrainedNet;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Reads, without Spark, the local folder of a saved model or of a pipeline that has one. */
public final class SavedModel {
  private static final ObjectMapper JSON = new ObjectMapper();

  private SavedModel() {}

  public static ModelParts read(Path folder) {
    try (Stream<Path> walk = Files.walk(folder, 2)) {
      // A pipeline keeps each stage in a folder of its own.
      List<Path> all = walk.sorted().toList();
      List<Path> models =
          all.stream().filter(stage -> Files.exists(stage.resolve(TrainedNet.FORMAT))).toList();
      if (models.size() != 1) {
        throw new BadInputException(
            "%s holds %d of Cortado's models %s; expected a prototxt, an ONNX model, or a folder with one saved model"
                .formatted(folder, models.size(), models));
      }
      Path model = models.get(0);
      List<String> notes = new ArrayList<>();
      for (Path stage : all) {
        if (folder.resolve("stages").equals(stage.getParent())
            && !stage.equals(model)
            && Files.isDirectory(stage)) {
          notes.add(note(metadata(stage)));
        }
      }
      var files = new ModelFolder(Storage.LOCAL, model.toString());
      Optional<byte[]> columns = files.columns();
      JsonNode metadata = metadata(model);
      return new ModelParts(
          files.net(),
          metadata.path("class").asText(),
          metadata.path("paramMap"),
          columns.isPresent() ? JSON.readTree(columns.get()) : MissingNode.getInstance(),
          notes);
    } catch (IOException | UncheckedIOException e) {
      throw new BadInputException(folder + ": cannot be read: " + e, e);
    }
  }

  private static JsonNode metadata(Path stage) throws IOException {
    try (var parts = Files.newDirectoryStream(stage.resolve("metadata"), "part-*")) {
      for (Path part : parts) {
        JsonNode metadata = JSON.readTree(part.toFile());
        if (metadata.has("class")) {
          return metadata;
        }
      }
    }
    throw new BadInputException(
        stage.resolve("metadata") + " is truncated or damaged: it names no class");
  }

  /**
   * The features that {@code cortado train} makes of a table are spelled out, since the user never
   * chose their order.
   */
  private static String note(JsonNode stage) {
    String note =
        "The pipeline's "
            + stage.path("class").asText().replaceFirst(".*\\.", "")
            + " is left out.";
    JsonNode rules = stage.path("paramMap").path("featureRules");
    List<String> features = new ArrayList<>();
    for (JsonNode number : rules.path("numbers")) {
      features.add(number.path("name") + " (" + number.path("fill") + " if empty)");
      if (number.path("flagged").asBoolean()) {
        features.add("1 if that was empty and else 0");
      }
    }
    rules.path("vectors").forEach(name -> features.add("all of " + name));
    List<String> categories = ModelParts.list(rules.path("categories"), JsonNode::toString);
    return note
        + (features.isEmpty() ? "" : " It makes the features: " + String.join(", ", features) + ".")
        + (categories.isEmpty()
            ? ""
            : " It makes the categories of " + String.join(", ", categories) + ", in lower case.");
  }
}
