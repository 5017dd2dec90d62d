package cortado.ml;

import cortado.ml.internal.metrics.Decision;
import cortado.ml.internal.model.ClassifierColumns;
import cortado.ml.internal.model.PendingUid;
import cortado.ml.internal.model.PredictorScoring;
import cortado.ml.internal.model.RowPrediction;
import cortado.ml.param.BaseModelParams;
import cortado.ml.param.NeuralNetClassifierParams;
import cortado.ml.param.NeuralNetMappingParams;
import cortado.ml.param.Stages;
import cortado.runtime.BadInputException;
import cortado.runtime.model.Target;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import org.apache.spark.ml.classification.ProbabilisticClassificationModel;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.Tuple3;

/**
 * A net trained by {@link NeuralNetClassifier}. {@code transform} is lazy and batched, needs no
 * label, and adds {@code rawPrediction}, {@code probability} and {@code prediction}. All three are
 * null for a row that a Filter layer drops. Labels of text or booleans also give {@code
 * predictedLabel}. A multi-label model's prediction is a Vector of 0 and 1.
 */
public final class NeuralNetClassificationModel
    extends ProbabilisticClassificationModel<Vector, NeuralNetClassificationModel>
    implements NeuralNetClassifierParams,
        NeuralNetMappingParams.Setters<NeuralNetClassificationModel>,
        BaseModelParams.TextSetters<NeuralNetClassificationModel>,
        NetModel<NeuralNetClassificationModel> {
  private static final long serialVersionUID = 1;

  private final String uid;
  @Nullable Contents contents;

  /** For Spark's own use; a model comes from {@link NeuralNetClassifier} or {@link #load}. */
  public NeuralNetClassificationModel() {
    this(Identifiable.randomUID("neuralNetClassifier"));
  }

  /** For Spark's reader only; use {@link #load}. */
  public NeuralNetClassificationModel(String uid) {
    this(uid, null);
  }

  NeuralNetClassificationModel(String uid, @Nullable Contents contents) {
    this(PendingUid.announce(uid), contents);
  }

  private NeuralNetClassificationModel(PendingUid pending, @Nullable Contents contents) {
    uid = pending.uid();
    this.contents = contents;
    Stages.setDefaults(this);
  }

  public static MLReader<NeuralNetClassificationModel> read() {
    return Persistence.reader(NeuralNetClassificationModel.class);
  }

  public static NeuralNetClassificationModel load(String path) {
    return read().load(path);
  }

  @Override
  public String uid() {
    return PendingUid.ifUnset(uid);
  }

  @Override
  public NeuralNetClassificationModel setBatchSize(int value) {
    return Stages.with(this, batchSize(), value);
  }

  @Override
  public NeuralNetClassificationModel setDevice(String value) {
    return Stages.with(this, device(), value);
  }

  @Override
  public NeuralNetClassificationModel setPrecision(String value) {
    return Stages.with(this, precision(), value);
  }

  public NeuralNetClassificationModel setPredictedLabelCol(String value) {
    return Stages.with(this, predictedLabelCol(), value);
  }

  public NeuralNetClassificationModel setOutputBlob(String value) {
    return Stages.with(this, outputBlob(), value);
  }

  /** Adds a Vector with each column's share of a row's score, and then the baseline. */
  public NeuralNetClassificationModel setContribPredictionCol(String value) {
    return Stages.with(this, contribPredictionCol(), value);
  }

  /** Measures the model on labelled rows, in one pass. */
  public Evaluation evaluate(Dataset<?> data) {
    return new Evaluation(predictor().evaluate(data));
  }

  /**
   * Returns how much worse the metric gets on labelled rows when each column is shuffled, from the
   * most important column down. The metric is {@code validationMetric}, or {@code logLoss} in place
   * of the net's loss.
   */
  public Map<String, Double> featureImportances(Dataset<?> data) {
    return featureImportances(data, "");
  }

  /** Likewise for one of {@link Evaluation#metrics}. */
  public Map<String, Double> featureImportances(Dataset<?> data, String metric) {
    return predictor().importances(data, metric);
  }

  @Override
  public int numClasses() {
    return decision(List.of()).classes();
  }

  @Override
  public int numFeatures() {
    return predictor().numFeatures();
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return predictor()
        .transformSchema(
            schema, given -> columns().addedTo(given, decision(), contents().encoding().labels()));
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    transformSchema(data.schema());
    return predictor()
        .transform(
            data,
            (rows, scores) ->
                columns().addedTo(rows, scores, decision(), contents().encoding().labels()));
  }

  /** Predicts one row's class, on this JVM. */
  @Override
  public double predict(Vector features) {
    return predict((Serializable) features);
  }

  /**
   * Predicts the index of one row's class from its {@code featuresCols}, on this JVM. A row with a
   * schema has them by name. Any other has just them, in their order.
   *
   * @param row a {@link Row}, or for a base model a String or the bytes of an image file. The wider
   *     type lets {@code predict(row.getAs("features"))} mean the Vector.
   */
  public double predict(Serializable row) {
    Decision decision = decision();
    if (decision.tags()) {
      throw new BadInputException(
          "this model gives a row several labels; expected predictProbability");
    }
    return decision.predict(predictRaw(row).toArray());
  }

  /** Scores a row as {@link #predict(Serializable)} takes it. */
  public Vector predictRaw(Serializable row) {
    return Vectors.dense(decision().raw(RowPrediction.scores(predictor(), row)));
  }

  /** Gives the probabilities of a row as {@link #predict(Serializable)} takes it. */
  public Vector predictProbability(Serializable row) {
    return raw2probabilityInPlace(predictRaw(row));
  }

  @Override
  public Vector predictRaw(Vector features) {
    return predictRaw((Serializable) features);
  }

  @Override
  public Vector raw2probabilityInPlace(Vector raw) {
    return Vectors.dense(decision().probabilities(raw.toArray()));
  }

  @Override
  public String toString() {
    return ModelDescription.text(this, contents);
  }

  @Override
  public NeuralNetClassificationModel copy(ParamMap extra) {
    return copyValues(new NeuralNetClassificationModel(uid, contents), extra).setParent(parent());
  }

  /**
   * The two Scala superclasses declare clashing generic results, which javac refuses to inherit.
   */
  @Override
  @SuppressWarnings({"rawtypes", "unchecked"})
  public Tuple3 findSummaryModel() {
    return super.findSummaryModel();
  }

  private ClassifierColumns columns() {
    return new ClassifierColumns(
        getRawPredictionCol(),
        getProbabilityCol(),
        getPredictionCol(),
        getPredictedLabelCol(),
        contents().encoding().labelType());
  }

  private Decision decision() {
    return decision(Stages.thresholds(this));
  }

  private Decision decision(List<Double> thresholds) {
    return new Decision(predictor().outputs(), contents().encoding().vectorLabel(), thresholds);
  }

  void requireWeights() {
    predictor().task();
  }

  Contents contents() {
    return Contents.present(contents);
  }

  PredictorScoring predictor() {
    return new PredictorScoring(
        this,
        contents().fitted(),
        contents().encoding().vectorLabel() ? Target.TAGS : Target.CLASS);
  }
}
