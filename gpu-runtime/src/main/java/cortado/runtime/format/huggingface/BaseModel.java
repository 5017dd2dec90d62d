package cortado.runtime.format.huggingface;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import cortado.runtime.BadInputException;
import cortado.runtime.Storage;
import cortado.runtime.format.huggingface.files.ModelConfig;
import cortado.runtime.format.huggingface.files.ModelFiles;
import cortado.runtime.format.huggingface.files.TensorFiles;
import cortado.runtime.format.huggingface.models.Architecture;
import cortado.runtime.format.huggingface.models.Architectures;
import cortado.runtime.graph.TrainedNet;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * A Hugging Face model's folder. Opening it reads only the small files, and each method that
 * returns a net reads the weights that this needs.
 */
public final class BaseModel {
  /** The first versions of sentence-transformers named their settings after the architecture. */
  private static final List<String> SENTENCE_SETTINGS =
      Stream.of("bert", "roberta", "distilbert", "xlm-roberta")
          .map(type -> "sentence_" + type + "_config.json")
          .toList();

  private final Storage storage;
  private final String folder;

  /** Where the transformer's own files are, which is a subfolder in the oldest layout. */
  private final String own;

  private final ModelFiles files;
  private final Architecture architecture;

  private BaseModel(Storage storage, String folder, String origin) {
    this.storage = storage;
    this.folder = folder;
    Map<String, byte[]> contents = new TreeMap<>();
    own = readModules(contents);
    for (String name : ModelFiles.OWN) {
      read(own + "/" + name).ifPresent(bytes -> contents.put(name, bytes));
    }
    SENTENCE_SETTINGS.stream()
        .flatMap(name -> read(own + "/" + name).stream())
        .findFirst()
        .ifPresent(bytes -> contents.put(TextSettings.TRANSFORMER, bytes));
    if (storage.exists(own + "/adapter_config.json")) {
      throw new BadInputException(
          origin
              + " holds a PEFT adapter (adapter_config.json); expected a whole model. In Python,"
              + " call merge_and_unload and save the result");
    }
    files = new ModelFiles(origin, contents);
    architecture = Architectures.of(files);
  }

  /**
   * Opens a folder, or refuses it.
   *
   * @param origin names it in errors and saved models: the folder, or the hub's name and revision
   */
  public static BaseModel open(Storage storage, String folder, String origin) {
    if (!storage.exists(folder)) {
      throw new BadInputException(folder + ": no such folder");
    }
    var model = new BaseModel(storage, folder.replaceFirst("/+$", ""), origin);
    var unused = TensorFiles.names(storage, model.own);
    return model;
  }

  /** Reads only the settings, so that a model can be refused before there are any weights. */
  public static BaseModel withoutWeights(Storage storage, String folder, String origin) {
    return new BaseModel(storage, folder, origin);
  }

  /** Whether a path is the folder of a Hugging Face model. */
  public static boolean isFolder(Storage storage, String path) {
    return Stream.of(ModelFiles.CONFIG, SentenceModules.LIST)
        .anyMatch(name -> storage.exists(path + "/" + name));
  }

  public boolean readsImages() {
    return architecture.readsImages();
  }

  /** Returns what the model's own head for whole texts or images predicts, if it has one. */
  public Optional<HeadLabels> ownHead() {
    return HeadLabels.of(files.config());
  }

  /** Returns the net that embeds as sentence-transformers does with this folder. */
  public TrainedNet embedder() {
    ModelFiles kept = TextSettings.isCrossEncoder(files) ? files.transformerAlone() : files;
    String className = architecture.className() + "Model";
    return load(
        kept.edited(ModelFiles.CONFIG, config -> config.putArray("architectures").add(className)),
        false);
  }

  /** Returns {@link #ownHead}, or refuses a model that has none. */
  public HeadLabels requireOwnHead() {
    if (ownHead().isEmpty()) {
      throw new BadInputException(
          "%s has no head that classifies a whole %s: its architectures are %s. Fit it on labelled rows, or use it to embed"
              .formatted(
                  files.origin(),
                  readsImages() ? "image" : "text",
                  files.config().json().path("architectures")));
    }
    return ownHead().orElseThrow();
  }

  public TrainedNet withOwnHead() {
    var unused = requireOwnHead();
    return load(TextSettings.isCrossEncoder(files) ? files : files.transformerAlone(), false);
  }

  /**
   * Returns the net with its architecture's head for these labels. The last layer has no weights,
   * and neither has any other layer of the head that the checkpoint lacks.
   */
  public TrainedNet withNewHead(HeadLabels labels) {
    return load(HuggingFaceNet.withHead(files, labels), true);
  }

  private TrainedNet load(ModelFiles chosen, boolean newHead) {
    var spec = new HuggingFaceNet(chosen);
    try (var reader = new CheckpointReader(storage, folder, own, architecture.prefix())) {
      return new TrainedNet(spec, reader.read(spec, newHead));
    }
  }

  /** Reads sentence-transformers' files, and returns the transformer's folder. */
  private String readModules(Map<String, byte[]> contents) {
    String file = folder + "/" + SentenceModules.LIST;
    Optional<ModelConfig> list = read(file).map(bytes -> ModelConfig.parse(file, bytes));
    List<SentenceModules.Entry> entries = list.map(SentenceModules::entries).orElse(List.of());
    if (entries.isEmpty()) {
      return folder;
    }
    for (SentenceModules.Entry entry : entries.subList(1, entries.size())) {
      read(folder + "/" + entry.config()).ifPresent(bytes -> contents.put(entry.config(), bytes));
    }
    read(folder + "/" + TextSettings.MODEL)
        .ifPresent(bytes -> contents.put(TextSettings.MODEL, bytes));
    // The transformer's files are kept at the top, where transformers finds them too.
    JsonNode modules = list.orElseThrow().json();
    if (modules.path(0) instanceof ObjectNode first) {
      first.put("path", "");
    }
    contents.put(SentenceModules.LIST, modules.toPrettyString().getBytes(StandardCharsets.UTF_8));
    return entries.get(0).path().isEmpty() ? folder : folder + "/" + entries.get(0).path();
  }

  private Optional<byte[]> read(String file) {
    return storage.exists(file) ? Optional.of(storage.read(file)) : Optional.empty();
  }
}
