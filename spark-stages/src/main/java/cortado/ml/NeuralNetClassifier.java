package cortado.ml;

import cortado.ml.internal.fit.FitOutcome;
import cortado.ml.internal.fit.PredictorFit;
import cortado.ml.internal.fit.PredictorSchema;
import cortado.ml.internal.model.ClassifierColumns;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.internal.model.Labels;
import cortado.ml.internal.model.PendingUid;
import cortado.ml.param.BaseModelParams;
import cortado.ml.param.NeuralNetClassifierParams;
import cortado.ml.param.NeuralNetMappingParams;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.ml.param.Stages;
import cortado.runtime.model.Target;
import java.util.function.Consumer;
import org.apache.spark.ml.classification.ProbabilisticClassifier;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.DefaultParamsWritable;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Trains a net to predict a class. Without a net it builds a perceptron that suits the data.
 *
 * <p>The features are an image, or a dense or sparse Vector or an array of numbers that holds one
 * row of the net's input in row-major order. Or {@code featuresCols} names raw columns. Labels are
 * text, booleans or whole numbers from 0; a Vector or an array of 0 and 1 gives a row any number of
 * labels. A net without a loss gets one.
 *
 * <p>With {@code baseModel}, it fine-tunes a Hugging Face model on the texts or images in {@code
 * featuresCol}.
 *
 * <p>A net with several inputs reads a column for each, and {@code setOutput} adds any of its blobs
 * as a column.
 */
public final class NeuralNetClassifier
    extends ProbabilisticClassifier<Vector, NeuralNetClassifier, NeuralNetClassificationModel>
    implements NeuralNetClassifierParams,
        NeuralNetSetters<NeuralNetClassifier>,
        NeuralNetPredictorParams.Setters<NeuralNetClassifier>,
        NeuralNetMappingParams.Setters<NeuralNetClassifier>,
        BaseModelParams.Setters<NeuralNetClassifier>,
        DefaultParamsWritable {
  private static final long serialVersionUID = 1;

  private final String uid;
  private transient @Nullable Consumer<TrainingProgress> listener;
  @Nullable FittedNet initial;

  public NeuralNetClassifier() {
    this(Identifiable.randomUID("neuralNetClassifier"));
  }

  public NeuralNetClassifier(String uid) {
    this(PendingUid.announce(uid));
  }

  private NeuralNetClassifier(PendingUid pending) {
    uid = pending.uid();
    Stages.setDefaults(this);
  }

  public static MLReader<NeuralNetClassifier> read() {
    return Persistence.reader(NeuralNetClassifier.class);
  }

  public static NeuralNetClassifier load(String path) {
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

  @Override
  public NeuralNetClassifier setOutputBlob(String value) {
    return Stages.with(this, outputBlob(), value);
  }

  public NeuralNetClassifier setPredictedLabelCol(String value) {
    return Stages.with(this, predictedLabelCol(), value);
  }

  public NeuralNetClassifier setClassWeight(String value) {
    return Stages.with(this, classWeight(), value);
  }

  /**
   * Goes on from a model's net, weights, scaling and categories, with a fresh solver. The model's
   * image Params, {@code featuresCols}, {@code categoricalCols} and {@code outputBlob} are taken
   * over unless they are set here. It is not a Param, but copies keep it and it is saved.
   */
  public NeuralNetClassifier setInitialModel(NeuralNetClassificationModel value) {
    initial = value.contents().fitted();
    return Stages.readingAs(value, this);
  }

  /**
   * Calls a listener after every step, on the thread that called {@code fit}. The workers do not
   * wait for it, so it may run Spark jobs, and may hear of a step late. If it falls behind, it
   * skips steps, but never an epoch's end or the last step. It is not a Param: copies keep it, but
   * it is not saved.
   */
  public NeuralNetClassifier setProgressListener(Consumer<TrainingProgress> value) {
    listener = value;
    return this;
  }

  @Override
  public NeuralNetClassifier copy(ParamMap extra) {
    NeuralNetClassifier copy = defaultCopy(extra);
    copy.listener = listener;
    copy.initial = initial;
    return copy;
  }

  @Override
  public StructType transformSchema(StructType schema) {
    PredictorSchema.requireInputs(this, schema, Target.CLASS, initial);
    return PredictorSchema.withBlobColumns(
        this,
        new ClassifierColumns(
                getRawPredictionCol(),
                getProbabilityCol(),
                getPredictionCol(),
                getPredictedLabelCol(),
                Labels.typeOfNames(schema, getLabelCol()))
            .addedTo(schema, Labels.areVectors(schema, getLabelCol())));
  }

  /**
   * Returns, without a fit, the model that the net and {@code weightsFile} make as they are, or
   * {@code baseModel} with its own head.
   */
  public NeuralNetClassificationModel pretrained() {
    NeuralNetClassificationModel model =
        model(Contents.pretrained(this, initial, /* classifies= */ true));
    model.requireWeights();
    return model;
  }

  /** Spark's own {@code fit} would first cast the label, by a name that it does not quote. */
  @Override
  public NeuralNetClassificationModel fit(Dataset<?> data) {
    return train(data);
  }

  @Override
  public NeuralNetClassificationModel train(Dataset<?> data) {
    transformSchema(data.schema());
    NeuralNetClassifier tuned = copy(ParamMap.empty());
    Target target = Labels.areVectors(data.schema(), getLabelCol()) ? Target.TAGS : Target.CLASS;
    FitOutcome outcome =
        PredictorFit.run(tuned, data, target, initial, TrainingProgress.to(listener));
    return tuned.model(new Contents(outcome, tuned)).setParent(this);
  }

  private NeuralNetClassificationModel model(Contents contents) {
    return copyValues(
        new NeuralNetClassificationModel(uid, contents).setParent(this), ParamMap.empty());
  }
}
