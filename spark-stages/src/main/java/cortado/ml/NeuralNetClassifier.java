package cortado.ml;

import cortado.ml.internals.ColumnReader;
import cortado.ml.internals.Internals;
import cortado.ml.training.Fit;
import cortado.runtime.ClassifierNet;
import cortado.runtime.TrainingTask;
import cortado.runtime.spec.NetSpec;
import cortado.runtime.spec.Weights;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.Consumer;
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
    implements NeuralNetClassifierParams, DefaultParamsWritable {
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

  public NeuralNetClassifier setNet(String value) {
    return Stages.with(this, net(), value);
  }

  public NeuralNetClassifier setNetFile(String value) {
    return Stages.with(this, netFile(), value);
  }

  public NeuralNetClassifier setOutputBlob(String value) {
    return Stages.with(this, outputBlob(), value);
  }

  public NeuralNetClassifier setSolver(String value) {
    return Stages.with(this, solver(), value);
  }

  public NeuralNetClassifier setLearningRate(double value) {
    return Stages.with(this, learningRate(), value);
  }

  public NeuralNetClassifier setMomentum(double value) {
    return Stages.with(this, momentum(), value);
  }

  public NeuralNetClassifier setMomentum2(double value) {
    return Stages.with(this, momentum2(), value);
  }

  public NeuralNetClassifier setEpsilon(double value) {
    return Stages.with(this, epsilon(), value);
  }

  public NeuralNetClassifier setWeightDecay(double value) {
    return Stages.with(this, weightDecay(), value);
  }

  public NeuralNetClassifier setBatchSize(int value) {
    return Stages.with(this, batchSize(), value);
  }

  public NeuralNetClassifier setEpochs(int value) {
    return Stages.with(this, epochs(), value);
  }

  public NeuralNetClassifier setSeed(long value) {
    return Stages.with(this, seed(), value);
  }

  public NeuralNetClassifier setNumWorkers(int value) {
    return Stages.with(this, numWorkers(), value);
  }

  public NeuralNetClassifier setDevice(String value) {
    return Stages.with(this, device(), value);
  }

  /**
   * Calls a listener after every step, on the thread that called {@code fit}. The workers wait for
   * a slow one. It is not a Param: copies keep it, but it is not saved.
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

  /** Spark's own {@code fit} would first cast the label, by a name that it does not quote. */
  @Override
  public NeuralNetClassificationModel fit(Dataset<?> data) {
    return copyValues(train(data).setParent(this), ParamMap.empty());
  }

  @Override
  public NeuralNetClassificationModel train(Dataset<?> data) {
    StructType schema = data.schema();
    transformSchema(schema);
    NetSpec spec = Stages.net(this, Internals.context(data));
    var net = new ClassifierNet(spec, getOutputBlob());
    ClassifierNet.Training training = net.training();
    if (isDefined(thresholds())) {
      ClassifierColumns.requireThresholds(getThresholds(), training.classes());
    }
    var classes = new ColumnReader.Classes(training.classes(), training.ignoredLabel());
    var task = new TrainingTask(training.blueprint(), Stages.solver(this), getSeed());
    List<ColumnReader> readers =
        task.fields().stream()
            .map(
                field ->
                    field.name().equals(training.features())
                        ? ColumnReader.values(schema, getFeaturesCol(), field)
                        : ColumnReader.labels(schema, getLabelCol(), field, classes))
            .toList();
    Consumer<TrainingProgress> progress = listener;
    Fit.Result result =
        new Fit(task, readers, getBatchSize(), getEpochs(), getNumWorkers(), getDevice())
            .run(
                data,
                Weights.NONE,
                progress == null
                    ? tally -> {}
                    : tally -> progress.accept(TrainingProgress.of(tally)));
    return new NeuralNetClassificationModel(
        uid, new FittedNet(spec, result.weights()), new TrainingSummary(result.tally()));
  }
}
