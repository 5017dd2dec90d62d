package cortado.ml;

import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.ml.internal.fit.FitOutcome;
import cortado.ml.internal.fit.FitPlan;
import cortado.ml.internal.fit.PlannedFit;
import cortado.ml.internal.fit.Setup;
import cortado.ml.internal.fit.rows.FitRows;
import cortado.ml.internal.fit.rows.Split;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.internal.model.Labels;
import cortado.ml.internal.model.Mapping;
import cortado.ml.internal.model.OutputColumns;
import cortado.ml.param.NeuralNetMappingParams;
import cortado.ml.param.Stages;
import cortado.runtime.graph.NetSpec;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.Blueprints;
import cortado.runtime.model.FineTuning;
import cortado.runtime.plan.Blueprint;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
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
    var mapping = new Mapping(this);
    var setup = Setup.forFit(this, data, initial);
    TrainedNet net = setup.net();
    // A new head changes no input, so the old net says which columns are read.
    Blueprint scoring = mapping.scoring(net.spec());
    OutputColumns.adding(data.schema(), mapping.outputs(scoring));
    Function<Collection<String>, List<String>> columnsOf =
        names -> mapping.columns(data.schema(), scoring.graph(), names);
    List<String> columns = columnsOf.apply(Blueprints.inputsOfLosses(net.spec(), true));
    List<String> inputs =
        columnsOf.apply(scoring.inputs().keySet()).stream().filter(columns::contains).toList();
    FitRows table = FitRows.of(this, data, columns, inputs.isEmpty() ? columns : inputs);
    if (!Split.isAskedFor(this) && !getNewHead()) {
      return fit(table, mapping, setup, net);
    }
    return table.readOnce(
        this,
        setup.seed(),
        Split.isAskedFor(this)
            ? columnsOf.apply(Blueprints.inputsOfLosses(net.spec(), false))
            : List.of(),
        once -> fit(once, mapping, setup, net));
  }

  private NeuralNetModel fit(FitRows table, Mapping mapping, Setup setup, TrainedNet given) {
    Dataset<?> data = table.data();
    TrainedNet net =
        getNewHead()
            ? FineTuning.withNewHeads(
                given,
                null,
                (label, ignored) -> Labels.classCount(data, mapping.column(label), ignored))
            : given;
    Blueprint scoring = mapping.scoring(net.spec());
    Blueprint training = Blueprints.training(net.spec());
    Function<Blueprint, FitPlan.Phase> phase =
        planned ->
            new FitPlan.Phase(
                planned, (blueprint, field) -> mapping.reader(data.schema(), blueprint, field));
    NetSpec spec = net.spec();
    var plan =
        new FitPlan(
            net,
            phase.apply(training),
            () -> phase.apply(Blueprints.validation(spec)),
            scoring,
            null);

    FitOutcome outcome =
        new PlannedFit(this, setup, plan)
            .run(Split.of(this, setup.seed(), table), TrainingProgress.to(listener));
    return model(new Contents(outcome, this));
  }

  /** With {@code newHead}, the sizes in the new columns' metadata are not known until the fit. */
  @Override
  public StructType transformSchema(StructType schema) {
    var mapping = new Mapping(this);
    Blueprint scoring = mapping.scoring(new Setup(this, HadoopStorage.active(), initial).spec());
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
