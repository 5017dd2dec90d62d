package cortado.ml;

import cortado.ml.internal.metrics.Measure;
import cortado.ml.internal.model.OutputColumns;
import cortado.ml.internal.model.PendingUid;
import cortado.ml.internal.model.PredictorScoring;
import cortado.ml.internal.model.RowPrediction;
import cortado.ml.param.BaseModelParams;
import cortado.ml.param.NeuralNetMappingParams;
import cortado.ml.param.NeuralNetRegressorParams;
import cortado.ml.param.Stages;
import cortado.runtime.BadInputException;
import cortado.runtime.model.Target;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.attribute.NumericAttribute;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.regression.RegressionModel;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * A net trained by {@link NeuralNetRegressor}. {@code transform} is lazy and batched, and adds
 * {@code prediction}: a number, or a Vector if the label was one.
 */
public final class NeuralNetRegressionModel
    extends RegressionModel<Vector, NeuralNetRegressionModel>
    implements NeuralNetRegressorParams,
        NeuralNetMappingParams.Setters<NeuralNetRegressionModel>,
        BaseModelParams.TextSetters<NeuralNetRegressionModel>,
        NetModel<NeuralNetRegressionModel> {
  private static final long serialVersionUID = 1;

  private final String uid;
  @Nullable Contents contents;

  /** For Spark's own use; a model comes from {@link NeuralNetRegressor} or {@link #load}. */
  public NeuralNetRegressionModel() {
    this(Identifiable.randomUID("neuralNetRegressor"));
  }

  /** For Spark's reader only; use {@link #load}. */
  public NeuralNetRegressionModel(String uid) {
    this(uid, null);
  }

  NeuralNetRegressionModel(String uid, @Nullable Contents contents) {
    this(PendingUid.announce(uid), contents);
  }

  private NeuralNetRegressionModel(PendingUid pending, @Nullable Contents contents) {
    uid = pending.uid();
    this.contents = contents;
    Stages.setDefaults(this);
  }

  public static MLReader<NeuralNetRegressionModel> read() {
    return Persistence.reader(NeuralNetRegressionModel.class);
  }

  public static NeuralNetRegressionModel load(String path) {
    return read().load(path);
  }

  @Override
  public String uid() {
    return PendingUid.ifUnset(uid);
  }

  @Override
  public NeuralNetRegressionModel setBatchSize(int value) {
    return Stages.with(this, batchSize(), value);
  }

  @Override
  public NeuralNetRegressionModel setDevice(String value) {
    return Stages.with(this, device(), value);
  }

  @Override
  public NeuralNetRegressionModel setPrecision(String value) {
    return Stages.with(this, precision(), value);
  }

  public NeuralNetRegressionModel setOutputBlob(String value) {
    return Stages.with(this, outputBlob(), value);
  }

  /** Adds a Vector with each column's share of a row's score, and then the baseline. */
  public NeuralNetRegressionModel setContribPredictionCol(String value) {
    return Stages.with(this, contribPredictionCol(), value);
  }

  /** Measures the model on labelled rows, in one pass. */
  public Evaluation evaluate(Dataset<?> data) {
    return new Evaluation(predictor().evaluate(data));
  }

  /**
   * Returns how much worse the metric gets on labelled rows when each column is shuffled, from the
   * most important column down. The metric is {@code validationMetric}, or {@code rmse} in place of
   * the net's loss.
   */
  public Map<String, Double> featureImportances(Dataset<?> data) {
    return featureImportances(data, "");
  }

  /** Likewise for one of {@link Evaluation#metrics}. */
  public Map<String, Double> featureImportances(Dataset<?> data, String metric) {
    return predictor().importances(data, metric);
  }

  @Override
  public int numFeatures() {
    return predictor().numFeatures();
  }

  public int numTargets() {
    return predictor().outputs();
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return predictor().transformSchema(schema, given -> OutputColumns.adding(given, prediction()));
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    transformSchema(data.schema());
    boolean vector = givesVectors();
    double[] offsets = predictor().targetOffsets();
    return predictor()
        .transform(
            data,
            (rows, scores) ->
                OutputColumns.adding(
                    rows,
                    prediction(),
                    column ->
                        vector
                            ? OutputColumns.fromScores(
                                scores,
                                SQLDataTypes.VectorType(),
                                z -> Vectors.dense(plus(z, offsets)))
                            : OutputColumns.fromScores(
                                scores, DataTypes.DoubleType, z -> plus(z, offsets)[0])));
  }

  /** Predicts one row of a model with one target, on this JVM. */
  @Override
  public double predict(Vector features) {
    return predict((Serializable) features);
  }

  /**
   * Likewise from its {@code featuresCols}. A row with a schema has them by name. Any other has
   * just them, in their order.
   *
   * @param row a {@link Row}, or for a base model a String or the bytes of an image file. The wider
   *     type lets {@code predict(row.getAs("features"))} mean the Vector.
   */
  public double predict(Serializable row) {
    if (numTargets() > 1) {
      throw new BadInputException(
          "this model has " + numTargets() + " targets; expected predictTargets");
    }
    return predictTargets(row).apply(0);
  }

  /** Predicts all targets of a row as {@link #predict(Serializable)} takes it. */
  public Vector predictTargets(Serializable row) {
    return Vectors.dense(plus(RowPrediction.scores(predictor(), row), predictor().targetOffsets()));
  }

  /** Predicts all targets of one row, on this JVM. */
  public Vector predictTargets(Vector features) {
    return predictTargets((Serializable) features);
  }

  @Override
  public String toString() {
    return ModelDescription.text(this, contents);
  }

  @Override
  public NeuralNetRegressionModel copy(ParamMap extra) {
    return copyValues(new NeuralNetRegressionModel(uid, contents), extra).setParent(parent());
  }

  void requireWeights() {
    predictor().task();
  }

  Contents contents() {
    return Contents.present(contents);
  }

  private static double[] plus(double[] scores, double[] offsets) {
    return offsets.length == 0 ? scores : Measure.plus(scores.clone(), offsets);
  }

  private boolean givesVectors() {
    return contents().encoding().vectorLabel() || numTargets() > 1;
  }

  private List<StructField> prediction() {
    String name = getPredictionCol();
    if (name.isEmpty()) {
      return List.of();
    }
    return List.of(
        givesVectors()
            ? new StructField(
                name,
                SQLDataTypes.VectorType(),
                true,
                new AttributeGroup(name, numTargets()).toMetadata())
            : new StructField(
                name, DataTypes.DoubleType, true, NumericAttribute.defaultAttr().toMetadata()));
  }

  PredictorScoring predictor() {
    return new PredictorScoring(this, contents().fitted(), new Target.Numbers(0));
  }
}
