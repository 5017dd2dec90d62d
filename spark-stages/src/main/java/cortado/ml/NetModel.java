package cortado.ml;

import cortado.ml.internal.model.Encoding;
import cortado.ml.param.InputParams;
import cortado.ml.param.NeuralNetParams;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.runtime.BadInputException;
import cortado.runtime.data.ColumnEncoding;
import cortado.runtime.format.caffe.CaffeNet;
import cortado.runtime.format.export.CaffeExport;
import cortado.runtime.format.export.OnnxExport;
import cortado.runtime.format.huggingface.HuggingFaceNet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.ml.util.MLWritable;
import org.apache.spark.ml.util.MLWriter;

/**
 * What all of Cortado's models offer.
 *
 * @param <M> the model itself
 */
public sealed interface NetModel<M extends NetModel<M>>
    extends NeuralNetParams, InputParams.Setters<M>, MLWritable
    permits NeuralNetClassificationModel,
        NeuralNetRegressionModel,
        NeuralNetEmbeddingModel,
        NeuralNetModel {
  M setBatchSize(int value);

  M setDevice(String value);

  M setPrecision(String value);

  /** Returns the prototxt of the model's net, whether it was given, read or chosen by the fit. */
  @Override
  default String getNet() {
    if (held().fitted().net().spec() instanceof CaffeNet net) {
      return net.text();
    }
    throw new BadInputException(
        "this model's net is an ONNX or a Hugging Face model, which has no prototxt; expected"
            + " saveOnnx or saveHuggingFace");
  }

  /** Returns what {@code toString} shows, by name: the input columns, any classes, and sizes. */
  default Map<String, String> description() {
    return ModelDescription.of(this, held());
  }

  /** Whether {@link #summary} is there. A loaded or pretrained model has none. */
  default boolean hasSummary() {
    return held().hasSummary();
  }

  default TrainingSummary summary() {
    return held().summary();
  }

  /**
   * Returns how many rows {@code handleInvalid} has skipped or given null in the transforms of this
   * model and its copies, in their latest Spark context. A row counts each time that it is
   * computed.
   */
  default long invalidRows() {
    return held().scoring().counts().invalidRows();
  }

  /**
   * Returns how many rows had a text cut at {@code maxTokens}, counted as {@link #invalidRows} are.
   */
  default long truncatedTexts() {
    return held().scoring().counts().truncatedTexts();
  }

  /**
   * Returns where the base model came from: a folder, or a hub name with the commit after an
   * {@code @}. It is empty for any other net.
   */
  default String baseModelOrigin() {
    return held().fitted().net().spec() instanceof HuggingFaceNet spec ? spec.origin() : "";
  }

  /**
   * Returns, for each categorical column, how many of its values were null or had no embedding of
   * their own. They are counted as {@link #invalidRows} are.
   */
  default Map<String, Long> unseenCategories() {
    Map<String, Long> counts = new LinkedHashMap<>();
    if (this instanceof NeuralNetPredictorParams predictor) {
      Encoding encoding = held().encoding();
      List<String> columns =
          encoding.hasTable()
              ? encoding.table().stream()
                  .filter(ColumnEncoding::hasVocabulary)
                  .map(ColumnEncoding::name)
                  .toList()
              : List.of(predictor.getCategoricalCols());
      for (String column : columns) {
        counts.put(column, held().scoring().counts().unseenValues(column));
      }
    }
    return counts;
  }

  /** Returns a copy of each parameter's values, in Caffe's order, under {@code <layer>/<index>}. */
  default Map<String, float[]> weights() {
    return held().weights();
  }

  /**
   * Writes {@code X.prototxt}, with {@code X.caffemodel} and any mean image and vocabularies beside
   * it. None may exist yet. What Caffe cannot say is logged as a warning.
   */
  default void saveCaffe(String prototxt) {
    held().export(this, model -> CaffeExport.of(model, prototxt));
  }

  /**
   * Writes {@code X.onnx}, which may not exist yet: a graph with a free batch axis that computes
   * what {@code transform} does, preprocessing included, from decoded and resized images.
   */
  default void saveOnnx(String path) {
    held().export(this, model -> OnnxExport.of(model, path));
  }

  /**
   * Writes a model that has a base model as a folder that {@code transformers} and {@code
   * sentence-transformers} load. The folder may not hold a model yet.
   */
  default void saveHuggingFace(String folder) {
    held().saveHuggingFace(this, folder);
  }

  @Override
  default MLWriter write() {
    return Persistence.writer(this, held());
  }

  /** An interface cannot ask for a method that is not public. */
  private Contents held() {
    if (this instanceof NeuralNetClassificationModel classifier) {
      return classifier.contents();
    }
    if (this instanceof NeuralNetEmbeddingModel embedder) {
      return embedder.contents();
    }
    return this instanceof NeuralNetRegressionModel regressor
        ? regressor.contents()
        : ((NeuralNetModel) this).contents();
  }
}
