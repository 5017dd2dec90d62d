package cortado.runtime.export;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import cortado.runtime.PredictorNet;
import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.ModelFolder;
import cortado.runtime.spec.NetSpec;
import cortado.runtime.spec.Storage;
import cortado.runtime.spec.TrainedNet;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Reads and writes, without Spark, the local folder of a saved model. */
public final class SavedModel {
  private static final ObjectMapper JSON = new ObjectMapper();

  private SavedModel() {}

  /** The folder may also be that of a pipeline or a tuned model that has the model. */
  public static ModelParts read(Path folder) {
    try {
      List<Path> stages = stages(folder, new HashSet<>());
      List<Path> models = stages.stream().filter(SavedModel::isModel).toList();
      if (models.isEmpty()) {
        try (Stream<Path> walk = Files.walk(folder.toRealPath(), 2)) {
          models = walk.filter(SavedModel::isModel).sorted().toList();
        }
        stages = models;
      }
      if (models.size() != 1) {
        throw new BadInputException(
            "%s holds %d of Cortado's models %s; expected a prototxt, an ONNX model, or a folder with one saved model"
                .formatted(folder, models.size(), models));
      }
      Path model = models.get(0);
      List<String> notes = new ArrayList<>();
      for (Path stage : stages) {
        if (!stage.equals(model)) {
          notes.add(note(metadata(stage)));
        }
      }
      var files = new ModelFolder(Storage.LOCAL, model.toString());
      TrainedNet net = files.net();
      Optional<byte[]> columns = files.columns();
      JsonNode metadata = metadata(model);
      String stage = metadata.path("class").asText();
      ObjectNode params = metadata.withObject("/paramMap");
      if (stage.equals(ModelParts.CLASSIFIER)) {
        formerScores(net.spec(), () -> metadata).ifPresent(blob -> params.put("outputBlob", blob));
      }
      return new ModelParts(
          net,
          stage,
          params,
          columns.isPresent() ? JSON.readTree(columns.get()) : MissingNode.getInstance(),
          notes);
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
    TrainedNet net = Export.selfContained(model, notes);
    ObjectNode metadata =
        JSON.createObjectNode()
            .put("class", "cortado.ml.NeuralNetModel")
            .put("timestamp", System.currentTimeMillis())
            .put("sparkVersion", "4.0.0")
            .put("uid", "neuralNet_" + UUID.randomUUID().toString().substring(24));
    metadata.putObject("paramMap");
    metadata.putObject("defaultParamMap");
    Storage.LOCAL.write(folder + "/metadata/part-00000", bytes(metadata));
    ModelFolder.write(Storage.LOCAL, folder, net, model.hasTexts() ? bytes(model.columns()) : null);
    return notes;
  }

  /**
   * Returns the {@code outputBlob} that a classifier of the first release needs to go on predicting
   * as it did, if it needs one. That release had no image Params.
   */
  public static Optional<String> formerScores(NetSpec spec, Supplier<JsonNode> metadata) {
    return PredictorNet.formerScores(spec)
        .filter(
            blob -> {
              JsonNode saved = metadata.get();
              return !saved.path("defaultParamMap").has("imageScale")
                  && saved.path("paramMap").path("outputBlob").asText().isEmpty();
            });
  }

  /** Returns the stages that transform, in their order. Links may lead in a circle. */
  private static List<Path> stages(Path folder, Set<Path> seen) throws IOException {
    if (!Files.isDirectory(folder) || !seen.add(folder.toRealPath())) {
      return List.of();
    }
    if (Files.isDirectory(folder.resolve("bestModel"))) {
      return stages(folder.resolve("bestModel"), seen);
    }
    if (!Files.isDirectory(folder.resolve("stages"))) {
      return List.of(folder);
    }
    List<Path> stages = new ArrayList<>();
    try (Stream<Path> each = Files.list(folder.resolve("stages"))) {
      for (Path stage : each.sorted().toList()) {
        stages.addAll(stages(stage, seen));
      }
    }
    return stages;
  }

  private static boolean isModel(Path folder) {
    return Files.exists(folder.resolve(ModelFolder.FORMAT));
  }

  private static JsonNode metadata(Path stage) throws IOException {
    try (Stream<Path> files = Files.list(stage.resolve("metadata"))) {
      String part =
          files
              .filter(file -> file.toFile().getName().startsWith("part-"))
              .findFirst()
              .orElse(stage.resolve("metadata/part-00000"))
              .toString();
      return ModelFolder.json(part, Storage.LOCAL.read(part), "class");
    }
  }

  private static byte[] bytes(JsonNode json) {
    return json.toString().getBytes(StandardCharsets.UTF_8);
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
