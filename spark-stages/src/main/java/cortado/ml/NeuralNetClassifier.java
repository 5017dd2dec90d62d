package cortado.ml;

import cortado.ml.internals.ColumnReader;
import cortado.ml.internals.Internals;
import cortado.runtime.ClassifierNet;
import cortado.runtime.Field;
import cortado.runtime.FineTuning;
import cortado.runtime.Intake;
import cortado.runtime.spec.TrainedNet;
import java.util.OptionalInt;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.spark.ml.classification.ProbabilisticClassifier;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.DefaultParamsReader;
import org.apache.spark.ml.util.DefaultParamsWritable;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Trains a Caffe net to predict a class.
 *
 * <p>The features are a dense or sparse Vector, or an array of numbers, holding one row of the
 * net's input in row-major order. Labels are whole numbers from 0. A net without a loss gets one.
 */
public final class NeuralNetClassifier
    extends ProbabilisticClassifier<Vector, NeuralNetClassifier, NeuralNetClassificationModel>
    implements NeuralNetClassifierParams,
        NeuralNetSetters<NeuralNetClassifier>,
        DefaultParamsWritable {
  private static final long serialVersionUID = 1;

  private final String uid;
  private transient @Nullable Consumer<TrainingProgress> listener;

  public NeuralNetClassifier() {
    this(Identifiable.randomUID("neuralNetClassifier"));
  }

  public NeuralNetClassifier(String uid) {
    this(Stages.announce(uid));
  }

  private NeuralNetClassifier(Stages.Pending pending) {
    uid = pending.uid();
    Stages.setDefaults(this);
    setDefault(outputBlob(), "");
  }

  public static MLReader<NeuralNetClassifier> read() {
    return new DefaultParamsReader<>();
  }

  public static NeuralNetClassifier load(String path) {
    return read().load(path);
  }

  @Override
  public String uid() {
    return Stages.uid(uid);
  }

  public NeuralNetClassifier setOutputBlob(String value) {
    return Stages.with(this, outputBlob(), value);
  }

  /**
   * Calls a listener after every step, on the thread that called {@code fit}. The workers wait for
   * it, so it must not run a Spark job, which could need their slots. It is not a Param: copies
   * keep it, but it is not saved.
   */
  public NeuralNetClassifier setProgressListener(Consumer<TrainingProgress> value) {
    listener = value;
    return this;
  }

  @Override
  public NeuralNetClassifier copy(ParamMap extra) {
    NeuralNetClassifier copy = defaultCopy(extra);
    copy.listener = listener;
    return copy;
  }

  @Override
  public StructType transformSchema(StructType schema) {
    ColumnReader.requireValues(schema, getFeaturesCol());
    ColumnReader.requireNumber(schema, getLabelCol());
    return new ClassifierColumns(getRawPredictionCol(), getProbabilityCol(), getPredictionCol())
        .addedTo(schema, OptionalInt.empty());
  }

  /** Returns the model that the net and {@code weightsFile} make as they are, without a fit. */
  public NeuralNetClassificationModel pretrained() {
    NeuralNetClassificationModel model =
        model(new Scoring(new Setup(this, HadoopStorage.active()).net(), null));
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
    StructType schema = data.schema();
    transformSchema(schema);
    var setup = new Setup(this, HadoopStorage.of(Internals.context(data)));
    TrainedNet net = setup.net();
    if (getNewHead()) {

      net =
          FineTuning.withNewHeads(
              net,
              new ClassifierNet(net.spec(), getOutputBlob()).scoresName(),
              (label, ignored) -> Labels.classCount(data, getLabelCol(), ignored));
    }
    var classifier = new ClassifierNet(net.spec(), getOutputBlob());
    ClassifierNet.Training training = classifier.training();
    if (isDefined(thresholds())) {
      ClassifierColumns.requireThresholds(getThresholds(), training.classes().count());
    }
    Function<Field, ColumnReader> reader =
        field ->
            field.name().equals(training.features())
                ? ColumnReader.of(
                    schema,
                    getFeaturesCol(),
                    field,
                    Intake.classes(training.blueprint(), field.name()))
                : ColumnReader.of(schema, getLabelCol(), field, training.classes());
    Setup.Outcome outcome =
        setup.fit(data, net, training.blueprint(), classifier.scoring(), reader, listener);
    return model(new Scoring(outcome.net(), outcome.summary()));
  }

  private NeuralNetClassificationModel model(Scoring scoring) {
    return copyValues(
        new NeuralNetClassificationModel(uid, scoring).setParent(this), ParamMap.empty());
  }
}
