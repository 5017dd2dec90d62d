package cortado.ml;

import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.ml.internal.fit.BaseModelSource;
import cortado.ml.internal.fit.EmbedderFit;
import cortado.ml.internal.fit.FitOutcome;
import cortado.ml.internal.model.BaseModelColumns;
import cortado.ml.internal.model.Encoding;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.internal.model.OutputColumns;
import cortado.ml.param.BaseModelParams;
import cortado.ml.param.NeuralNetEmbedderParams;
import cortado.ml.param.Stages;
import cortado.runtime.BadInputException;
import java.util.List;
import java.util.function.Consumer;
import org.apache.spark.ml.Estimator;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.DefaultParamsWritable;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Embeds texts or images with a Hugging Face model. {@link #pretrained} gives the model as its
 * authors published it. {@link #fit} first tunes it, so that each text of {@code inputCol} lies
 * nearer to its own text of {@code textPairCol} than to the others in its batch.
 */
public final class NeuralNetEmbedder extends Estimator<NeuralNetEmbeddingModel>
    implements NeuralNetSetters<NeuralNetEmbedder>,
        BaseModelParams.Setters<NeuralNetEmbedder>,
        NeuralNetEmbedderParams.Setters<NeuralNetEmbedder>,
        DefaultParamsWritable {
  private static final long serialVersionUID = 1;

  private final String uid;
  private transient @Nullable Consumer<TrainingProgress> listener;
  @Nullable FittedNet initial;

  public NeuralNetEmbedder() {
    this(Identifiable.randomUID("neuralNetEmbedder"));
  }

  public NeuralNetEmbedder(String uid) {
    this.uid = uid;
    Stages.setDefaults(this);
  }

  public static MLReader<NeuralNetEmbedder> read() {
    return Persistence.reader(NeuralNetEmbedder.class);
  }

  public static NeuralNetEmbedder load(String path) {
    return read().load(path);
  }

  @Override
  public MLWriter write() {
    return Persistence.writer(this, initial);
  }

  @Override
  public String uid() {
    return uid;
  }

  /**
   * Goes on from a model's weights, in place of {@code baseModel}'s. Copies keep it; it is saved.
   */
  public NeuralNetEmbedder setInitialModel(NeuralNetEmbeddingModel value) {
    initial = value.contents().fitted();
    return Stages.readingAs(value, this);
  }

  /** As {@link NeuralNetClassifier#setProgressListener}. */
  public NeuralNetEmbedder setProgressListener(Consumer<TrainingProgress> value) {
    listener = value;
    return this;
  }

  /** Returns the model that embeds as {@code baseModel}'s authors do, without a fit. */
  public NeuralNetEmbeddingModel pretrained() {
    requireBaseModel();
    var source = new BaseModelSource(this, initial, HadoopStorage.active());
    return model(new Contents(new FittedNet(source.embedder(), Encoding.NONE)));
  }

  @Override
  public NeuralNetEmbeddingModel fit(Dataset<?> data) {
    transformSchema(data.schema());
    NeuralNetEmbedder tuned = copy(ParamMap.empty());
    FitOutcome outcome = EmbedderFit.run(tuned, data, initial, TrainingProgress.to(listener));
    return tuned.model(new Contents(outcome, tuned)).setParent(this);
  }

  /** The size in the new column's metadata is not known until the model is read. */
  @Override
  public StructType transformSchema(StructType schema) {
    requireBaseModel();
    new BaseModelColumns(this, getInputCol(), getTextPairCol(), true).require(schema);
    return OutputColumns.adding(
        schema,
        List.of(DataTypes.createStructField(getOutputCol(), SQLDataTypes.VectorType(), true)));
  }

  @Override
  public NeuralNetEmbedder copy(ParamMap extra) {
    NeuralNetEmbedder copy = defaultCopy(extra);
    copy.listener = listener;
    copy.initial = initial;
    return copy;
  }

  private void requireBaseModel() {
    if ((getBaseModel().isEmpty() && initial == null) || !BaseModelSource.isUsed(this, initial)) {
      throw new BadInputException(
          "baseModel is not set; expected a Hugging Face model's folder, or a name such as"
              + " sentence-transformers/all-MiniLM-L6-v2");
    }
  }

  private NeuralNetEmbeddingModel model(Contents contents) {
    return copyValues(new NeuralNetEmbeddingModel(uid, contents).setParent(this), ParamMap.empty());
  }
}
