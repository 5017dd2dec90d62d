package cortado.ml;

import cortado.ml.internal.fit.FitOutcome;
import cortado.ml.internal.fit.PredictorFit;
import cortado.ml.internal.fit.PredictorSchema;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.internal.model.Labels;
import cortado.ml.internal.model.OutputColumns;
import cortado.ml.internal.model.PendingUid;
import cortado.ml.param.BaseModelParams;
import cortado.ml.param.NeuralNetMappingParams;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.ml.param.NeuralNetRegressorParams;
import cortado.ml.param.Stages;
import cortado.runtime.model.Target;
import java.util.List;
import java.util.function.Consumer;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.regression.Regressor;
import org.apache.spark.ml.util.DefaultParamsWritable;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Trains a net to predict a number, or a Vector of them if the label is a Vector or an array.
 *
 * <p>The features are as for {@link NeuralNetClassifier}. Without a net it builds a perceptron that
 * scales both the features and the targets. A net without a loss gets the one that {@code loss}
 * names.
 */
public final class NeuralNetRegressor
    extends Regressor<Vector, NeuralNetRegressor, NeuralNetRegressionModel>
    implements NeuralNetRegressorParams,
        NeuralNetSetters<NeuralNetRegressor>,
        NeuralNetPredictorParams.Setters<NeuralNetRegressor>,
        NeuralNetMappingParams.Setters<NeuralNetRegressor>,
        BaseModelParams.Setters<NeuralNetRegressor>,
        DefaultParamsWritable {
  private static final long serialVersionUID = 1;

  private final String uid;
  private transient @Nullable Consumer<TrainingProgress> listener;
  @Nullable FittedNet initial;

  public NeuralNetRegressor() {
    this(Identifiable.randomUID("neuralNetRegressor"));
  }

  public NeuralNetRegressor(String uid) {
    this(PendingUid.announce(uid));
  }

  private NeuralNetRegressor(PendingUid pending) {
    uid = pending.uid();
    Stages.setDefaults(this);
  }

  public static MLReader<NeuralNetRegressor> read() {
    return Persistence.reader(NeuralNetRegressor.class);
  }

  public static NeuralNetRegressor load(String path) {
    return read().load(path);
  }

  @Override
  public MLWriter write() {
    return Persistence.writer(this, initial);
  }

  @Override
  public String uid() {
    return PendingUid.ifUnset(uid);
  }

  public NeuralNetRegressor setLoss(String value) {
    return Stages.with(this, loss(), value);
  }

  public NeuralNetRegressor setHuberDelta(double value) {
    return Stages.with(this, huberDelta(), value);
  }

  /** As {@link NeuralNetClassifier#setInitialModel}. */
  public NeuralNetRegressor setInitialModel(NeuralNetRegressionModel value) {
    initial = value.contents().fitted();
    return Stages.readingAs(value, this);
  }

  /** As {@link NeuralNetClassifier#setProgressListener}. */
  public NeuralNetRegressor setProgressListener(Consumer<TrainingProgress> value) {
    listener = value;
    return this;
  }

  @Override
  public NeuralNetRegressor copy(ParamMap extra) {
    NeuralNetRegressor copy = defaultCopy(extra);
    copy.listener = listener;
    copy.initial = initial;
    return copy;
  }

  @Override
  public StructType transformSchema(StructType schema) {
    PredictorSchema.requireInputs(this, schema, new Target.Numbers(0), initial);
    Labels.requireAmounts(schema, getLabelCol());
    DataType type =
        Labels.areVectors(schema, getLabelCol()) ? SQLDataTypes.VectorType() : DataTypes.DoubleType;
    return PredictorSchema.withBlobColumns(
        this,
        OutputColumns.adding(
            schema, List.of(DataTypes.createStructField(getPredictionCol(), type, true))));
  }

  /**
   * Returns, without a fit, the model that the net and {@code weightsFile} make as they are, or
   * {@code baseModel} with its own head.
   */
  public NeuralNetRegressionModel pretrained() {
    NeuralNetRegressionModel model =
        model(Contents.pretrained(this, initial, /* classifies= */ false));
    model.requireWeights();
    return model;
  }

  /** Spark's own {@code fit} would first cast the label to one number. */
  @Override
  public NeuralNetRegressionModel fit(Dataset<?> data) {
    return train(data);
  }

  @Override
  public NeuralNetRegressionModel train(Dataset<?> data) {
    transformSchema(data.schema());
    NeuralNetRegressor tuned = copy(ParamMap.empty());
    var target = new Target.Numbers(getLoss().equals("huber") ? getHuberDelta() : 0);
    FitOutcome outcome =
        PredictorFit.run(tuned, data, target, initial, TrainingProgress.to(listener));
    return tuned.model(new Contents(outcome, tuned)).setParent(this);
  }

  private NeuralNetRegressionModel model(Contents contents) {
    return copyValues(
        new NeuralNetRegressionModel(uid, contents).setParent(this), ParamMap.empty());
  }
}
