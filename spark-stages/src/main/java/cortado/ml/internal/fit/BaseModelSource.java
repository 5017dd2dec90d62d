package cortado.ml.internal.fit;

import cortado.ml.internal.model.Encoding;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.param.BaseModelParams;
import cortado.runtime.BadInputException;
import cortado.runtime.Storage;
import cortado.runtime.format.huggingface.BaseModel;
import cortado.runtime.format.huggingface.HeadLabels;
import cortado.runtime.format.huggingface.HeadLabels.Problem;
import cortado.runtime.format.huggingface.HuggingFaceNet;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.hub.Hub;
import cortado.runtime.hub.ModelLocation;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.spark.ml.param.Param;
import org.jspecify.annotations.Nullable;

/** The Hugging Face model that an estimator starts from: its initial model, or its baseModel. */
public final class BaseModelSource {
  /** The Params of other nets and their inputs, which a base model's own files replace. */
  private static final List<String> REPLACED =
      List.of(
          "net",
          "netFile",
          "solverFile",
          "weightsFile",
          "meanFile",
          "inputShapes",
          "hiddenLayers",
          "featuresCols",
          "categoricalCols",
          "inputBlobs",
          "outputBlob",
          "contribPredictionCol",
          "imageResize",
          "channelOrder",
          "imageScale",
          "imageMean",
          "imageStd");

  private static final List<String> OWN =
      List.of("textPairCol", "maxTokens", "loraRank", "freezeBase");

  private final BaseModelParams stage;
  private final @Nullable FittedNet initial;
  private final Storage storage;
  private @Nullable BaseModel opened;

  public BaseModelSource(BaseModelParams stage, @Nullable FittedNet initial, Storage storage) {
    this.stage = stage;
    this.initial = initial;
    this.storage = storage;
  }

  /** Returns whether an estimator has such a model, and refuses the Params that go against that. */
  public static boolean isUsed(BaseModelParams stage, @Nullable FittedNet initial) {
    boolean goesOn = initial != null && initial.net().spec() instanceof HuggingFaceNet;
    if (stage.getBaseModel().isEmpty() && !goesOn) {
      refuse(stage, OWN, "%s is set without a baseModel; expected both, or neither");
      return false;
    }
    if (initial != null && !goesOn) {
      throw new BadInputException(
          "baseModel is set beside an initial model that has none; expected one of them");
    }
    refuse(stage, REPLACED, "%s is set beside a baseModel, which has no use for it; clear it");
    return true;
  }

  private static void refuse(BaseModelParams stage, List<String> names, String message) {
    for (String name : names) {
      if (stage.hasParam(name) && hasEffect(stage, stage.getParam(name))) {
        throw new BadInputException(message.formatted(name));
      }
    }
  }

  private static boolean hasEffect(BaseModelParams stage, Param<Object> param) {
    return stage.isSet(param)
        && !(stage.hasDefault(param)
            && Objects.deepEquals(stage.getOrDefault(param), stage.getDefault(param).get()));
  }

  /** Returns the net that embeds as the model's authors do. */
  public TrainedNet embedder() {
    return checked(initial != null ? initial.net() : base().embedder());
  }

  /** Returns a classifier or a regressor with the model's own head, and that head's labels. */
  public FittedNet withOwnHead(boolean classifies) {
    if (initial != null) {
      return new FittedNet(checked(initial.net()), initial.encoding());
    }
    BaseModel model = base(settings -> requireHead(settings, classifies));
    HeadLabels labels = model.requireOwnHead();
    TrainedNet net = checked(model.withOwnHead());
    boolean tags = classifies && labels.problem() == Problem.MULTI_LABEL;
    boolean named = tags || (classifies && labels.names().size() > 1);
    return new FittedNet(
        net, Encoding.ofLabels(named ? labels.names() : List.of(), tags, named ? "string" : null));
  }

  private void requireHead(BaseModel model, boolean classifies) {
    HeadLabels head = model.requireOwnHead();
    if (head.names().size() > 1 && classifies == (head.problem() == Problem.REGRESSION)) {
      throw new BadInputException(
          "the head of %s predicts %s; expected it in a %s"
              .formatted(
                  stage.getBaseModel(),
                  classifies ? "numbers" : "classes",
                  classifies ? "NeuralNetRegressor" : "NeuralNetClassifier"));
    }
  }

  boolean hasInitial() {
    return initial != null;
  }

  /** Returns the names by which the classes of the present head are numbered, if it has any. */
  List<String> classNames() {
    return initial != null
        ? initial.encoding().labels()
        : ownHead()
            .filter(head -> head.problem() == Problem.SINGLE_LABEL)
            .map(HeadLabels::names)
            .orElse(List.of());
  }

  Optional<HeadLabels> ownHead() {
    return initial != null ? spec(initial.net()).labels() : base().ownHead();
  }

  /** Returns the net with its own head, for a fit that has checked its labels. */
  TrainedNet keepingHead() {
    return checked(initial != null ? initial.net() : base().withOwnHead());
  }

  /** Returns the net with a last layer that has no weights yet. */
  TrainedNet withNewHead(HeadLabels labels) {
    if (initial == null) {
      return checked(base().withNewHead(labels));
    }
    HuggingFaceNet spec = spec(initial.net()).withLabels(labels);
    return checked(new TrainedNet(spec, initial.net().weights().without(Set.of(spec.headLayer()))));
  }

  static HuggingFaceNet spec(TrainedNet net) {
    return (HuggingFaceNet) net.spec();
  }

  /** Refuses a tokenizer or a {@code maxTokens} that would fail only once rows are read. */
  private TrainedNet checked(TrainedNet net) {
    if (!spec(net).readsImages()) {
      var unused = spec(net).textEncoder(stage.getMaxTokens());
    }
    return net;
  }

  private BaseModel base() {
    return base(settings -> {});
  }

  /** {@code check} may refuse the model by its settings, before any weights are downloaded. */
  private BaseModel base(Consumer<BaseModel> check) {
    if (opened == null) {
      String name = stage.getBaseModel();
      ModelLocation at =
          Hub.fromEnvironment()
              .checking(
                  folder ->
                      check.accept(
                          BaseModel.withoutWeights(Storage.LOCAL, folder.toString(), name)))
              .locate(name, storage);
      opened = BaseModel.open(at.storage(), at.folder(), at.origin());
    }
    check.accept(opened);
    return opened;
  }
}
