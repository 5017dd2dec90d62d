package cortado.ml;

import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.model.BaseModelColumns;
import cortado.ml.internal.model.OutputColumns;
import cortado.ml.internal.model.Scoring;
import cortado.ml.param.BaseModelParams;
import cortado.ml.param.NeuralNetEmbedderParams;
import cortado.ml.param.Stages;
import cortado.runtime.exec.ScoringTask;
import cortado.runtime.format.huggingface.HuggingFaceNet;
import cortado.runtime.model.Blueprints;
import cortado.runtime.plan.Blueprint;
import java.util.List;
import org.apache.spark.ml.Model;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * A model from {@link NeuralNetEmbedder}. {@code transform} is lazy and batched, and adds a Vector
 * in {@code outputCol} for each text or image of {@code inputCol}.
 */
public final class NeuralNetEmbeddingModel extends Model<NeuralNetEmbeddingModel>
    implements NeuralNetEmbedderParams.Setters<NeuralNetEmbeddingModel>,
        BaseModelParams.TextSetters<NeuralNetEmbeddingModel>,
        NetModel<NeuralNetEmbeddingModel> {
  private static final long serialVersionUID = 1;

  private final String uid;
  @Nullable Contents contents;

  /** For Spark's own use; a model comes from {@link NeuralNetEmbedder} or {@link #load}. */
  public NeuralNetEmbeddingModel() {
    this(Identifiable.randomUID("neuralNetEmbedder"));
  }

  /** For Spark's reader only; use {@link #load}. */
  public NeuralNetEmbeddingModel(String uid) {
    this(uid, null);
  }

  NeuralNetEmbeddingModel(String uid, @Nullable Contents contents) {
    this.uid = uid;
    this.contents = contents;
    Stages.setDefaults(this);
  }

  public static MLReader<NeuralNetEmbeddingModel> read() {
    return Persistence.reader(NeuralNetEmbeddingModel.class);
  }

  public static NeuralNetEmbeddingModel load(String path) {
    return read().load(path);
  }

  @Override
  public String uid() {
    return uid;
  }

  @Override
  public NeuralNetEmbeddingModel setBatchSize(int value) {
    return Stages.with(this, batchSize(), value);
  }

  @Override
  public NeuralNetEmbeddingModel setDevice(String value) {
    return Stages.with(this, device(), value);
  }

  @Override
  public NeuralNetEmbeddingModel setPrecision(String value) {
    return Stages.with(this, precision(), value);
  }

  /** Returns the number of values in an embedding. */
  public int embeddingSize() {
    Blueprint scoring = task().blueprint();
    return Blueprints.width(scoring, scoring.goal().outputs().get(0));
  }

  @Override
  public StructType transformSchema(StructType schema) {
    columns().require(schema, (HuggingFaceNet) contents().fitted().net().spec());
    return OutputColumns.adding(schema, output());
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    transformSchema(data.schema());
    Scoring scoring = contents().scoring();
    ScoringTask task = task();
    ColumnReader reader =
        columns()
            .reader(
                data.schema(),
                task.blueprint(),
                task.fields().get(0),
                () -> scoring.tokenizing(data, getMaxTokens()));
    return scoring.transform(
        data,
        task,
        List.of(reader),
        this,
        (rows, outputs) -> OutputColumns.adding(rows, output(), outputs::getItem));
  }

  @Override
  public String toString() {
    return ModelDescription.text(this, contents);
  }

  @Override
  public NeuralNetEmbeddingModel copy(ParamMap extra) {
    return copyValues(new NeuralNetEmbeddingModel(uid, contents), extra).setParent(parent());
  }

  Contents contents() {
    return Contents.present(contents);
  }

  /** Only a fit reads {@code textPairCol}. */
  private BaseModelColumns columns() {
    return new BaseModelColumns(this, getInputCol(), "", true);
  }

  private List<StructField> output() {
    String name = getOutputCol();
    return name.isEmpty()
        ? List.of()
        : List.of(
            new StructField(
                name,
                SQLDataTypes.VectorType(),
                true,
                new AttributeGroup(name, embeddingSize()).toMetadata()));
  }

  private ScoringTask task() {
    List<String> blobs = List.of(HuggingFaceNet.EMBEDDING);
    return contents().scoring().task(this, blobs, spec -> Blueprints.scoring(spec, blobs));
  }
}
