package cortado.ml;

import cortado.ml.internal.model.Mapping;
import cortado.ml.internal.model.OutputColumns;
import cortado.ml.param.NeuralNetMappingParams;
import cortado.ml.param.Stages;
import cortado.runtime.exec.ScoringTask;
import java.util.List;
import org.apache.spark.ml.Model;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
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
    implements NeuralNetMappingParams.Setters<NeuralNetModel>, NetModel<NeuralNetModel> {
  private static final long serialVersionUID = 1;

  private final String uid;
  @Nullable Contents contents;

  /** For Spark's own use; a model comes from {@link NeuralNet} or {@link #load}. */
  public NeuralNetModel() {
    this(Identifiable.randomUID("neuralNet"));
  }

  /** For Spark's reader only; use {@link #load}. */
  public NeuralNetModel(String uid) {
    this(uid, null);
  }

  NeuralNetModel(String uid, @Nullable Contents contents) {
    this.uid = uid;
    this.contents = contents;
    Stages.setDefaults(this);
  }

  public static MLReader<NeuralNetModel> read() {
    return Persistence.reader(NeuralNetModel.class);
  }

  public static NeuralNetModel load(String path) {
    return read().load(path);
  }

  @Override
  public String uid() {
    return uid;
  }

  @Override
  public NeuralNetModel setBatchSize(int value) {
    return Stages.with(this, batchSize(), value);
  }

  @Override
  public NeuralNetModel setDevice(String value) {
    return Stages.with(this, device(), value);
  }

  @Override
  public NeuralNetModel setPrecision(String value) {
    return Stages.with(this, precision(), value);
  }

  @Override
  public StructType transformSchema(StructType schema) {
    var mapping = new Mapping(this);
    mapping.readers(schema, task().blueprint());
    return OutputColumns.adding(schema, mapping.outputs(task().blueprint()));
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    transformSchema(data.schema());
    var mapping = new Mapping(this);
    ScoringTask task = task();
    return contents()
        .scoring()
        .transform(
            data,
            task,
            mapping.readers(data.schema(), task.blueprint()),
            this,
            (rows, outputs) ->
                OutputColumns.adding(rows, mapping.outputs(task.blueprint()), outputs::getItem));
  }

  @Override
  public String toString() {
    return ModelDescription.text(this, contents);
  }

  @Override
  public NeuralNetModel copy(ParamMap extra) {
    return copyValues(new NeuralNetModel(uid, contents), extra).setParent(parent());
  }

  void requireWeights() {
    task();
  }

  private ScoringTask task() {
    return contents()
        .scoring()
        .task(
            this,
            List.of(List.of(getOutputBlobs()), List.of(getInputBlobs())),
            new Mapping(this)::scoring);
  }

  Contents contents() {
    return Contents.present(contents);
  }
}
