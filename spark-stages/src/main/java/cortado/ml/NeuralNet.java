package cortado.ml;

import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.ml.internal.fit.FitSettings;
import cortado.ml.internal.fit.NetFit;
import cortado.ml.internal.fit.rows.Split;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.internal.model.Mapping;
import cortado.ml.internal.model.OutputColumns;
import cortado.ml.param.NeuralNetMappingParams;
import cortado.ml.param.Stages;
import cortado.runtime.plan.Blueprint;
import java.util.List;
import java.util.function.Consumer;
import org.apache.spark.ml.Estimator;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.DefaultParamsWritable;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Trains any Caffe net on its own losses. Columns feed its input blobs, and its model turns any
 * blobs into columns: embeddings, several predictions, reconstructions, per-pixel scores.
 */
public final class NeuralNet extends Estimator<NeuralNetModel>
    implements NeuralNetSetters<NeuralNet>,
        NeuralNetMappingParams.Setters<NeuralNet>,
        DefaultParamsWritable {
  private static final long serialVersionUID = 1;

  private final String uid;
  private transient @Nullable Consumer<TrainingProgress> listener;
  @Nullable FittedNet initial;

  public NeuralNet() {
    this(Identifiable.randomUID("neuralNet"));
  }

  public NeuralNet(String uid) {
    this.uid = uid;
    Stages.setDefaults(this);
  }

  public static MLReader<NeuralNet> read() {
    return Persistence.reader(NeuralNet.class);
  }

  public static NeuralNet load(String path) {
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

  /** As {@link NeuralNetClassifier#setInitialModel}. */
  public NeuralNet setInitialModel(NeuralNetModel value) {
    initial = value.contents().fitted();
    return Stages.readingAs(value, this);
  }

  /** As {@link NeuralNetClassifier#setProgressListener}. */
  public NeuralNet setProgressListener(Consumer<TrainingProgress> value) {
    listener = value;
    return this;
  }

  /** Returns the model that the net and {@code weightsFile} make as they are, without a fit. */
  public NeuralNetModel pretrained() {
    NeuralNetModel model = model(Contents.pretrained(this, initial));
    model.requireWeights();
    return model;
  }

  @Override
  public NeuralNetModel fit(Dataset<?> data) {
    return model(
        new Contents(NetFit.run(this, data, initial, TrainingProgress.to(listener)), this));
  }

  /** With {@code newHead}, the sizes in the new columns' metadata are not known until the fit. */
  @Override
  public StructType transformSchema(StructType schema) {
    var mapping = new Mapping(this);
    Blueprint scoring =
        mapping.scoring(new FitSettings(this, HadoopStorage.active(), initial).spec());
    mapping.readers(schema, scoring);
    Split.requireColumns(this, schema);
    List<StructField> outputs = mapping.outputs(scoring);
    return OutputColumns.adding(
        schema,
        getNewHead()
            ? outputs.stream()
                .map(field -> DataTypes.createStructField(field.name(), field.dataType(), true))
                .toList()
            : outputs);
  }

  @Override
  public NeuralNet copy(ParamMap extra) {
    NeuralNet copy = defaultCopy(extra);
    copy.listener = listener;
    copy.initial = initial;
    return copy;
  }

  private NeuralNetModel model(Contents contents) {
    return copyValues(new NeuralNetModel(uid, contents).setParent(this), ParamMap.empty());
  }
}
