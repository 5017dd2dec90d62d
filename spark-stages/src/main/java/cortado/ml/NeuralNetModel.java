package cortado.ml;

import static java.util.Objects.requireNonNull;

import cortado.runtime.ScoringTask;
import java.util.List;
import java.util.Map;
import org.apache.spark.ml.Model;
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
 * A net with its weights, from {@link NeuralNet}. {@code transform} adds a Vector column for each
 * output blob, holding one row's values in Caffe's order, and reads only the inputs that those
 * blobs need.
 */
public final class NeuralNetModel extends Model<NeuralNetModel>
    implements NeuralNetMappingSetters<NeuralNetModel>, MLWritable {
  private static final long serialVersionUID = 1;

  private final String uid;
  private @Nullable Scoring scoring;

  /** For Spark's reader only; use {@link #load}. */
  public NeuralNetModel(String uid) {
    this(uid, null);
  }

  NeuralNetModel(String uid, @Nullable Scoring scoring) {
    this.uid = uid;
    this.scoring = scoring;
    Mapping.setDefaults(this);
  }

  public static MLReader<NeuralNetModel> read() {
    return Scoring.reader(NeuralNetModel.class, (model, scoring) -> model.scoring = scoring);
  }

  public static NeuralNetModel load(String path) {
    return read().load(path);
  }

  @Override
  public MLWriter write() {
    return scoring().writer(this);
  }

  @Override
  public String uid() {
    return uid;
  }

  public NeuralNetModel setBatchSize(int value) {
    return Stages.with(this, batchSize(), value);
  }

  public NeuralNetModel setDevice(String value) {
    return Stages.with(this, device(), value);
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
  public StructType transformSchema(StructType schema) {
    var mapping = new Mapping(this);
    mapping.readers(schema, task().blueprint());
    return Stages.adding(schema, mapping.outputs(task().blueprint()));
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    transformSchema(data.schema());
    var mapping = new Mapping(this);
    ScoringTask task = task();
    Column outputs =
        scoring().outputs(data, task, mapping.readers(data.schema(), task.blueprint()), this);
    return Stages.adding(data, mapping.outputs(task.blueprint()), outputs::getItem);
  }

  @Override
  public NeuralNetModel copy(ParamMap extra) {
    return copyValues(new NeuralNetModel(uid, scoring), extra).setParent(parent());
  }

  void requireWeights() {
    task();
  }

  private ScoringTask task() {
    return scoring()
        .task(
            List.of(List.of(getOutputBlobs()), List.of(getInputBlobs())),
            new Mapping(this)::scoring);
  }

  private Scoring scoring() {
    return requireNonNull(scoring, "this model was neither fitted nor loaded");
  }
}
