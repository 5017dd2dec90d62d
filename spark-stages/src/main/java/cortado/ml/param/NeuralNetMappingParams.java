package cortado.ml.param;

import java.util.Map;
import org.apache.spark.ml.param.StringArrayParam;

/** The Params by which a stage maps columns to blobs and blobs to columns. */
public interface NeuralNetMappingParams extends NeuralNetParams {
  @Default("[]")
  default StringArrayParam inputBlobs() {
    return new StringArrayParam(
        this,
        "inputBlobs",
        "the names of the net's inputs that `inputCols` feed; any other input reads `featuresCol`"
            + " or the column of its own name");
  }

  default String[] getInputBlobs() {
    return getOrDefault(inputBlobs());
  }

  @Default("[]")
  default StringArrayParam inputCols() {
    return new StringArrayParam(this, "inputCols", "the column that feeds each of `inputBlobs`");
  }

  default String[] getInputCols() {
    return getOrDefault(inputCols());
  }

  @Default("[]")
  default StringArrayParam outputBlobs() {
    return new StringArrayParam(
        this,
        "outputBlobs",
        "the blobs that `transform` adds as columns; if empty, `NeuralNet` adds the net's outputs,"
            + " and a classifier or regressor adds none");
  }

  default String[] getOutputBlobs() {
    return getOrDefault(outputBlobs());
  }

  @Default("[]")
  default StringArrayParam outputCols() {
    return new StringArrayParam(
        this,
        "outputCols",
        "the Vector column for each of `outputBlobs`; if empty, each column has its blob's name");
  }

  default String[] getOutputCols() {
    return getOrDefault(outputCols());
  }

  /**
   * The setters of these Params.
   *
   * @param <S> the stage itself
   */
  interface Setters<S extends Setters<S>> extends NeuralNetMappingParams {
    /**
     * Feeds an input blob from a column. The pairs already set stay, except one for the same blob.
     */
    default S setInput(String blob, String column) {
      return pair(inputBlobs(), inputCols(), blob, column);
    }

    /** Writes a blob to a column. The pairs already set stay, except one for the same blob. */
    default S setOutput(String blob, String column) {
      return pair(outputBlobs(), outputCols(), blob, column);
    }

    default S setInputBlobs(String... value) {
      return Stages.with(stage(), inputBlobs(), value);
    }

    default S setInputCols(String... value) {
      return Stages.with(stage(), inputCols(), value);
    }

    default S setOutputBlobs(String... value) {
      return Stages.with(stage(), outputBlobs(), value);
    }

    default S setOutputCols(String... value) {
      return Stages.with(stage(), outputCols(), value);
    }

    private S pair(StringArrayParam blobs, StringArrayParam columns, String blob, String column) {
      Map<String, String> pairs = BlobColumns.pairs(this, blobs, columns);
      pairs.put(blob, column);
      set(blobs, pairs.keySet().toArray(String[]::new));
      return Stages.with(stage(), columns, pairs.values().toArray(String[]::new));
    }

    @SuppressWarnings("unchecked") // S is the implementing class.
    private S stage() {
      return (S) this;
    }
  }
}
