package cortado.ml;

import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.ml.internal.explain.Background;
import cortado.ml.internal.fit.BaseModelSource;
import cortado.ml.internal.fit.FitOutcome;
import cortado.ml.internal.fit.FitSettings;
import cortado.ml.internal.model.Encoding;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.internal.model.RowCounts;
import cortado.ml.internal.model.Scoring;
import cortado.ml.param.BaseModelParams;
import cortado.ml.param.NeuralNetParams;
import cortado.runtime.BadInputException;
import cortado.runtime.format.export.Export;
import cortado.runtime.format.export.ModelParts;
import cortado.runtime.format.huggingface.HuggingFaceNet;
import cortado.runtime.format.huggingface.HuggingFaceWriter;
import cortado.runtime.graph.TrainedNet;
import java.io.Serializable;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.ml.param.Param;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What a model holds besides its Params, and shares with its copies. */
final class Contents implements Serializable {
  private static final long serialVersionUID = 1;
  private static final Logger LOG = LoggerFactory.getLogger(Contents.class);

  private final FittedNet fitted;
  private final @Nullable TrainingSummary summary;

  /** For a model that was loaded, or is pretrained. */
  Contents(FittedNet fitted) {
    this(fitted, null);
  }

  Contents(FitOutcome outcome, NeuralNetParams estimator) {
    this(outcome.fitted(), new TrainingSummary(outcome, estimator));
  }

  private Contents(FittedNet fitted, @Nullable TrainingSummary summary) {
    this.fitted = fitted;
    this.summary = summary;
  }

  /** Returns what an estimator's files or initial model make without a fit. */
  static Contents pretrained(NeuralNetParams estimator, @Nullable FittedNet initial) {
    return new Contents(
        new FittedNet(
            new FitSettings(estimator, HadoopStorage.active(), initial).net(),
            initial == null ? Encoding.NONE : initial.encoding(),
            initial == null ? Background.NONE : initial.background()));
  }

  /** Likewise for a predictor, which may have a base model. */
  static Contents pretrained(
      BaseModelParams estimator, @Nullable FittedNet initial, boolean classifies) {
    return BaseModelSource.isUsed(estimator, initial)
        ? new Contents(
            new BaseModelSource(estimator, initial, HadoopStorage.active()).withOwnHead(classifies))
        : pretrained(estimator, initial);
  }

  static Contents present(@Nullable Contents contents) {
    if (contents == null) {
      throw new BadInputException(
          "this model has no net; expected one from fit, pretrained or load");
    }
    return contents;
  }

  FittedNet fitted() {
    return fitted;
  }

  /** Returns what makes these contents again from the net, and does not refer to it. */
  Function<FittedNet, Contents> withoutNet() {
    RowCounts counts = scoring().counts();
    TrainingSummary kept = summary == null ? null : summary.withNet(null);
    return net -> {
      FittedNet counted = net.withCounts(counts);
      return new Contents(counted, kept == null ? null : kept.withNet(counted));
    };
  }

  Encoding encoding() {
    return fitted.encoding();
  }

  Scoring scoring() {
    return fitted.scoring();
  }

  boolean hasSummary() {
    return summary != null;
  }

  TrainingSummary summary() {
    if (summary == null) {
      throw new IllegalStateException("a loaded or pretrained model has no training summary");
    }
    return summary;
  }

  Map<String, float[]> weights() {
    Map<String, float[]> values = new LinkedHashMap<>();
    fitted
        .net()
        .weights()
        .tensors()
        .forEach((name, blob) -> values.put(name, blob.values().clone()));
    return values;
  }

  /** Writes the files of another format, and logs what they leave out. */
  void export(NeuralNetParams model, Function<ModelParts, Export> format) {
    Map<String, String> params = new HashMap<>();
    Stream.of(model.params())
        .filter(model::isSet)
        .forEach(param -> params.put(param.name(), json(model, param)));
    Export export =
        format.apply(
            ModelParts.of(fitted.net(), model.getClass().getName(), params, encoding().toJson()));
    export.write(HadoopStorage.active(), false);
    export.notes().forEach(LOG::warn);
  }

  /** Writes a base model's folder, in which texts are truncated as this model does it. */
  void saveHuggingFace(NeuralNetParams model, String folder) {
    TrainedNet net = fitted.net();
    if (!(net.spec() instanceof HuggingFaceNet spec) || !(model instanceof BaseModelParams stage)) {
      throw new BadInputException("this model has no baseModel; expected saveOnnx or saveCaffe");
    }
    HuggingFaceNet written =
        stage.getMaxTokens() > 0 && !spec.readsImages()
            ? spec.withMaxTokens(spec.textEncoder(stage.getMaxTokens()).maxTokens())
            : spec;
    HuggingFaceWriter.write(HadoopStorage.active(), folder, new TrainedNet(written, net.weights()));
  }

  private static <T> String json(NeuralNetParams model, Param<T> param) {
    return param.jsonEncode(model.getOrDefault(param));
  }
}
