package cortado.ml.internal.model;

import cortado.ml.internal.input.ClassNames;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.Columns;
import cortado.ml.internal.input.LabelledReader;
import cortado.ml.internal.input.RawColumns;
import cortado.ml.internal.input.Tokenizing;
import cortado.ml.internal.metrics.ClassMeasure;
import cortado.ml.internal.metrics.Decision;
import cortado.ml.internal.metrics.Measure;
import cortado.ml.internal.metrics.Measurement;
import cortado.ml.internal.metrics.NumberMeasure;
import cortado.ml.internal.metrics.TagMeasure;
import cortado.ml.internal.scoring.Measuring;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.ml.param.Stages;
import cortado.runtime.data.Field;
import cortado.runtime.data.Inputs;
import cortado.runtime.exec.ScoringTask;
import cortado.runtime.format.huggingface.HuggingFaceNet;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.NetSpec;
import cortado.runtime.graph.Phase;
import cortado.runtime.model.PredictorNet;
import cortado.runtime.model.Target;
import cortado.runtime.plan.Blueprint;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.LongAccumulator;
import org.jspecify.annotations.Nullable;

/** What the classification and regression models do alike with their Params and their net. */
public record PredictorScoring(NeuralNetPredictorParams model, FittedNet fitted, Target target) {
  /** Returns what gives just the scores of any net with a stage's Params, and refers to no net. */
  public static Function<FittedNet, PredictorScoring> scoresAlone(
      NeuralNetPredictorParams stage, Target target) {
    NeuralNetPredictorParams params = stage.defaultCopy(ParamMap.empty());
    params.clear(params.outputBlobs());
    return net -> new PredictorScoring(params, net, target);
  }

  public ScoringTask task() {
    List<String> blobs = List.of(model.getOutputBlobs());
    return fitted
        .scoring()
        .task(model, List.of(model.getOutputBlob(), blobs), spec -> net(spec).scoring(blobs));
  }

  /** Returns the schema with the columns that {@code adding} makes, the blobs' and the shares'. */
  public StructType transformSchema(StructType schema, UnaryOperator<StructType> adding) {
    requireInputs(schema);
    StructType kept =
        isHandedCells(schema)
            ? new StructType(
                ArrayUtils.remove(schema.fields(), schema.fieldIndex(RawColumns.PACKED)))
            : schema;
    StructType scored = OutputColumns.adding(adding.apply(kept), blobColumns());
    return model.getContribPredictionCol().isEmpty()
        ? scored
        : OutputColumns.adding(scored, List.of(new Explanations(this, schema).contributionField()));
  }

  /** Returns the columns that a frame of that schema has to have, in the order of the Params. */
  public List<String> inputColumns(StructType schema) {
    if (fitted.encoding().hasTable()) {
      return fitted.encoding().tableEncoding().names();
    }
    Stream<String> columns =
        fitted.net().spec() instanceof HuggingFaceNet
            ? Stream.of(model.getFeaturesCol(), model.getTextPairCol())
            : Stream.concat(
                columns().columns(schema, Phase.TEST).stream(),
                Stream.of(model.getCategoricalCols()));
    return columns.filter(name -> !name.isEmpty()).distinct().toList();
  }

  /** Such cells are for this model alone, so they are dropped before a later one reads them. */
  private boolean isHandedCells(StructType schema) {
    return fitted.encoding().hasTable() && schema.getFieldIndex(RawColumns.PACKED).isDefined();
  }

  public int outputs() {
    return PredictorNet.scoresPerRow(task().blueprint());
  }

  /** The categorical columns are not counted. As in MLlib, -1 stands for no fixed number. */
  public int numFeatures() {
    if (fitted.encoding().hasTable()) {
      return fitted.encoding().table().size();
    }
    if (fitted.encoding().sparseWidth() > 0) {
      return fitted.encoding().sparseWidth();
    }
    if (!task().ragged().isEmpty()) {
      return -1;
    }
    List<String> categories = fitted.encoding().inputs();
    return task().fields().stream()
        .filter(field -> !categories.contains(field.name()))
        .mapToInt(Field::width)
        .sum();
  }

  /** Adds columns that are computed from one that holds each row's scores, or null. */
  public Dataset<Row> transform(
      Dataset<?> data, BiFunction<Dataset<?>, Column, Dataset<Row>> adding) {
    Dataset<Row> result =
        fitted
            .scoring()
            .transform(
                data,
                task(),
                readers(data),
                model,
                (rows, outputs) -> {
                  Dataset<Row> predicted = adding.apply(rows, outputs.getItem(0));
                  List<StructField> blobs = blobColumns();
                  Dataset<Row> scored =
                      blobs.isEmpty()
                          ? predicted
                          : OutputColumns.adding(predicted, blobs, i -> outputs.getItem(i + 1));
                  if (model.getContribPredictionCol().isEmpty()) {
                    return scored;
                  }
                  var explanations = new Explanations(this, data.schema());
                  return OutputColumns.adding(
                      scored,
                      List.of(explanations.contributionField()),
                      i -> explanations.contributions(data, outputs.getItem(0)));
                });
    return isHandedCells(data.schema()) ? result.drop(RawColumns.PACKED) : result;
  }

  /** Returns what a regressor's scores lack of the targets; often nothing. */
  public double[] targetOffsets() {
    return List.of("", PredictorNet.PREDICTION).contains(model.getOutputBlob())
        ? fitted.encoding().targetOffsets().stream().mapToDouble(offset -> offset).toArray()
        : new double[0];
  }

  public static Measure measure(
      Target target, PredictorNet.Supervised net, List<Double> thresholds) {
    Inputs.Classes classes = net.classes();
    if (classes == null) {
      return new NumberMeasure(net.outputs());
    }
    var decision = new Decision(net.outputs(), target instanceof Target.Tags, thresholds);
    return decision.tags()
        ? new TagMeasure(decision, classes.ignored())
        : new ClassMeasure(decision, classes.ignored());
  }

  public Measurement evaluate(Dataset<?> data) {
    return measured(data, measure());
  }

  public Measurement measured(Dataset<?> given, Measure measure) {
    Dataset<?> data = Scoring.inTasks(given, task());
    return Measuring.of(
        data,
        fitted.scoring().outputs(data, task(), readers(data), model).getItem(0),
        labels(data.schema()),
        new Measurement.Plan(measure, fitted.encoding().labels(), firstTargetOffset()));
  }

  /** Measures by the model's default metric if {@code metric} is empty. */
  public Map<String, Double> importances(Dataset<?> data, String metric) {
    requireInputs(data.schema());
    var explanations = new Explanations(this, data.schema());
    return explanations.importances(data, metric.isEmpty() ? explanations.defaultMetric() : metric);
  }

  Measure measure() {
    return measure(target, net(fitted.net().spec()).training(), Stages.thresholds(model));
  }

  double firstTargetOffset() {
    return Arrays.stream(targetOffsets()).findFirst().orElse(0);
  }

  /** Rows are weighted if the data has the model's {@code weightCol}. */
  LabelledReader labels(StructType schema) {
    PredictorNet.Supervised net = net(fitted.net().spec()).training();
    String weight = Columns.exists(schema, model.getWeightCol()) ? model.getWeightCol() : "";
    return new LabelledReader(
        ColumnReader.of(
            new StructType().add(labelField(schema)),
            model.getLabelCol(),
            net.labelField(),
            net.classes(),
            fitted.encoding().targets()),
        ColumnReader.ofWeights(schema, weight),
        !model.getHandleInvalid().equals("error"));
  }

  /** A boolean counts as 0 or 1 unless the model was fitted on the names of its classes. */
  private StructField labelField(StructType schema) {
    StructField label = Columns.find(schema, model.getLabelCol());
    Encoding encoding = fitted.encoding();
    boolean named =
        ClassNames.areIn(label)
            && (encoding.labelType() != null || !label.dataType().equals(DataTypes.BooleanType));
    return named ? ClassNames.declared(label, encoding.labels()) : label;
  }

  private void requireInputs(StructType schema) {
    PredictorColumns.requireSameTable(model, fitted.encoding());
    if (fitted.net().spec() instanceof HuggingFaceNet spec) {
      baseModelColumns().require(schema, spec);
    } else if (fitted.encoding().hasTable()) {
      RawColumns.require(schema, fitted.encoding().tableEncoding());
    } else {
      columns().require(schema);
    }
  }

  private BaseModelColumns baseModelColumns() {
    return new BaseModelColumns(model, model.getFeaturesCol(), model.getTextPairCol(), false);
  }

  private List<ColumnReader> baseModelReaders(StructType schema, Supplier<Tokenizing> tokenizing) {
    ScoringTask task = task();
    baseModelColumns().require(schema, (HuggingFaceNet) fitted.net().spec());
    return List.of(
        baseModelColumns().reader(schema, task.blueprint(), task.fields().get(0), tokenizing));
  }

  private List<ColumnReader> readers(Dataset<?> data) {
    if (fitted.net().spec() instanceof HuggingFaceNet) {
      return baseModelReaders(
          data.schema(), () -> fitted.scoring().tokenizing(data, model.getMaxTokens()));
    }
    return readers(data.schema(), column -> fitted.scoring().unseenCounter(data, column));
  }

  /** {@code unseen} gives what counts a categorical column's unknown values, if anything does. */
  List<ColumnReader> readers(
      StructType schema, Function<String, @Nullable LongAccumulator> unseen) {
    if (fitted.net().spec() instanceof HuggingFaceNet) {
      return baseModelReaders(
          schema, () -> new Tokenizing.Direct(fitted.scoring().encoder(model.getMaxTokens())));
    }
    var readers = new Readers(model, schema);
    ScoringTask task = task();
    PredictorColumns columns = columns();
    return task.fields().stream()
        .map(
            field ->
                readers.ofPredictor(columns, fitted.encoding(), task.blueprint(), field, unseen))
        .toList();
  }

  private PredictorColumns columns() {
    return new PredictorColumns(model, net(fitted.net().spec()));
  }

  private List<StructField> blobColumns() {
    Blueprint scoring = task().blueprint();
    List<Edge> outputs = scoring.goal().outputs();
    return new Mapping(model).outputs(scoring, outputs.subList(1, outputs.size()));
  }

  private PredictorNet net(NetSpec spec) {
    return new PredictorNet(spec, model.getOutputBlob(), target, fitted.encoding().inputs());
  }
}
