package cortado.ml;

import static java.util.Objects.requireNonNull;

import cortado.ml.internals.ColumnReader;
import cortado.ml.internals.ScoreFunction;
import cortado.runtime.ClassifierNet;
import cortado.runtime.Field;
import cortado.runtime.Intake;
import cortado.runtime.ScoringTask;
import cortado.runtime.spec.BadInputException;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import org.apache.spark.ml.classification.ProbabilisticClassificationModel;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWritable;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * A net trained by {@link NeuralNetClassifier}. {@code transform} is lazy and batched, needs no
 * label, and adds {@code rawPrediction}, {@code probability} and {@code prediction}. All three are
 * null for a row that a Filter layer drops.
 */
public final class NeuralNetClassificationModel
    extends ProbabilisticClassificationModel<Vector, NeuralNetClassificationModel>
    implements NeuralNetClassifierParams, MLWritable {
  private static final long serialVersionUID = 1;

  private final String uid;
  private @Nullable Scoring scoring;

  /** For Spark's reader only; use {@link #load}. */
  public NeuralNetClassificationModel(String uid) {
    this(uid, null);
  }

  NeuralNetClassificationModel(String uid, @Nullable Scoring scoring) {
    this(Stages.announce(uid), scoring);
  }

  private NeuralNetClassificationModel(Stages.Pending pending, @Nullable Scoring scoring) {
    uid = pending.uid();
    this.scoring = scoring;
    Stages.setDefaults(this);
    setDefault(outputBlob(), "");
  }

  public static MLReader<NeuralNetClassificationModel> read() {
    return Scoring.reader(
        NeuralNetClassificationModel.class, (model, scoring) -> model.scoring = scoring);
  }

  public static NeuralNetClassificationModel load(String path) {
    return read().load(path);
  }

  @Override
  public MLWriter write() {
    return scoring().writer(this);
  }

  @Override
  public String uid() {
    return Stages.uid(uid);
  }

  public NeuralNetClassificationModel setBatchSize(int value) {
    return Stages.with(this, batchSize(), value);
  }

  public NeuralNetClassificationModel setDevice(String value) {
    return Stages.with(this, device(), value);
  }

  public NeuralNetClassificationModel setOutputBlob(String value) {
    return Stages.with(this, outputBlob(), value);
  }

  /** Whether {@link #summary} is there. A loaded or pretrained model has none. */
  public boolean hasSummary() {
    return scoring().hasSummary();
  }

  public TrainingSummary summary() {
    return scoring().summary();
  }

  /** Returns a copy of each parameter's values, in Caffe's order, under {@code <layer>/<index>}. */
  public Map<String, float[]> weights() {
    return scoring().weights();
  }

  /**
   * Writes {@code X.prototxt}, with {@code X.caffemodel} and any mean image beside it. None may
   * exist yet.
   */
  public void saveCaffe(String prototxt) {
    scoring().export(prototxt);
  }

  @Override
  public int numClasses() {
    return Math.max(scoresPerRow(), 2);
  }

  @Override
  public int numFeatures() {
    return task().fields().get(0).width();
  }

  @Override
  public StructType transformSchema(StructType schema) {
    ColumnReader.requireValues(schema, getFeaturesCol());
    return columns().addedTo(schema, OptionalInt.of(numClasses()));
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    transformSchema(data.schema());
    double[] thresholds = null;
    if (isDefined(thresholds())) {
      thresholds = getThresholds();
      ClassifierColumns.requireThresholds(thresholds, numClasses());
    }
    ScoringTask task = task();
    Field field = task.fields().get(0);
    var reader =
        ColumnReader.of(
            data.schema(), getFeaturesCol(), field, Intake.classes(task.blueprint(), field.name()));
    Column outputs = scoring().outputs(data, task, List.of(reader), this);
    return columns().addedTo(data, outputs.getItem(0), scoresPerRow(), thresholds);
  }

  @Override
  public Vector predictRaw(Vector features) {
    Vector scores = ScoreFunction.scoreHere(task(), getFeaturesCol(), features, getDevice());
    if (scores == null) {
      throw new BadInputException("a Filter layer drops this row, so it has no prediction");
    }
    return ClassifierColumns.finite(scores).size() == 1
        ? ClassifierColumns.twoSided(scores)
        : scores;
  }

  @Override
  public Vector raw2probabilityInPlace(Vector raw) {
    return ClassifierColumns.probabilities(raw, scoresPerRow() == 1);
  }

  @Override
  public NeuralNetClassificationModel copy(ParamMap extra) {
    return copyValues(new NeuralNetClassificationModel(uid, scoring), extra).setParent(parent());
  }

  /**
   * The two Scala superclasses declare clashing generic results, which javac refuses to inherit.
   */
  @Override
  @SuppressWarnings({"rawtypes", "unchecked"})
  public scala.Tuple3 findSummaryModel() {
    return super.findSummaryModel();
  }

  private ClassifierColumns columns() {
    return new ClassifierColumns(getRawPredictionCol(), getProbabilityCol(), getPredictionCol());
  }

  private int scoresPerRow() {
    return ClassifierNet.scoresPerRow(task().blueprint());
  }

  void requireWeights() {
    task();
  }

  private ScoringTask task() {
    String output = getOutputBlob();
    return scoring().task(output, spec -> new ClassifierNet(spec, output).scoring());
  }

  private Scoring scoring() {
    return requireNonNull(scoring, "this model was neither fitted nor loaded");
  }
}
