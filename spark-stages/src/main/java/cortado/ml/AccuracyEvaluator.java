package cortado.ml;

import cortado.ml.internal.input.ClassNames;
import cortado.ml.internal.input.Columns;
import cortado.ml.internal.input.statistics.ClassSurvey;
import cortado.ml.internal.model.Labels;
import cortado.ml.internal.scoring.HitCounts;
import cortado.ml.param.Choices;
import cortado.ml.param.StageReader;
import cortado.ml.param.Stages;
import cortado.runtime.BadInputException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.ml.evaluation.Evaluator;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.ParamValidators;
import org.apache.spark.ml.util.DefaultParamsWritable;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Measures any classifier's accuracy in one pass: top-k, by class, with weights and with a label to
 * ignore. Rows whose prediction is null are left out, and without any rows the result is NaN.
 */
public final class AccuracyEvaluator extends Evaluator implements DefaultParamsWritable {
  private static final long serialVersionUID = 1;

  private final String uid;

  public AccuracyEvaluator() {
    this(Identifiable.randomUID("accuracyEvaluator"));
  }

  public AccuracyEvaluator(String uid) {
    this.uid = uid;
    setDefault(labelCol(), "label");
    setDefault(predictionCol(), "prediction");
    setDefault(rawPredictionCol(), "rawPrediction");
    setDefault(weightCol(), "");
    setDefault(topK(), 1);
    setDefault(metricName(), "accuracy");
    setDefault(metricLabel(), 0);
  }

  public static MLReader<AccuracyEvaluator> read() {
    return new StageReader<>(AccuracyEvaluator.class);
  }

  public static AccuracyEvaluator load(String path) {
    return read().load(path);
  }

  @Override
  public String uid() {
    return uid;
  }

  public Param<String> labelCol() {
    return new Param<>(
        uid(),
        "labelCol",
        "the column of labels: whole numbers from 0, or the names of the classes");
  }

  public String getLabelCol() {
    return getOrDefault(labelCol());
  }

  public AccuracyEvaluator setLabelCol(String value) {
    return Stages.with(this, labelCol(), value);
  }

  public Param<String> predictionCol() {
    return new Param<>(
        uid(),
        "predictionCol",
        "the column of predictions, which is used if `topK` is 1 and the data has this column");
  }

  public String getPredictionCol() {
    return getOrDefault(predictionCol());
  }

  public AccuracyEvaluator setPredictionCol(String value) {
    return Stages.with(this, predictionCol(), value);
  }

  public Param<String> rawPredictionCol() {
    return new Param<>(
        uid(),
        "rawPredictionCol",
        "the column with each class's score or probability, which is used otherwise");
  }

  public String getRawPredictionCol() {
    return getOrDefault(rawPredictionCol());
  }

  public AccuracyEvaluator setRawPredictionCol(String value) {
    return Stages.with(this, rawPredictionCol(), value);
  }

  public Param<String> weightCol() {
    return new Param<>(
        uid(),
        "weightCol",
        "a column of row weights, which say how many times each row counts; if empty, every row"
            + " counts once");
  }

  public String getWeightCol() {
    return getOrDefault(weightCol());
  }

  public AccuracyEvaluator setWeightCol(String value) {
    return Stages.with(this, weightCol(), value);
  }

  public IntParam topK() {
    return new IntParam(
        uid(),
        "topK",
        "how many of the highest scores may hold the label for a row to count as correct; a tie"
            + " counts as wrong (> 0)",
        ParamValidators.gt(0));
  }

  public int getTopK() {
    return (Integer) getOrDefault(topK());
  }

  public AccuracyEvaluator setTopK(int value) {
    return Stages.with(this, topK(), value);
  }

  public IntParam ignoreLabel() {
    return new IntParam(uid(), "ignoreLabel", "a label whose rows are left out");
  }

  public int getIgnoreLabel() {
    return (Integer) getOrDefault(ignoreLabel());
  }

  public AccuracyEvaluator setIgnoreLabel(int value) {
    return Stages.with(this, ignoreLabel(), value);
  }

  public Param<String> metricName() {
    return Choices.param(
        uid(),
        "metricName",
        "whether to measure all rows, the mean of the labels' accuracies, or only the rows of"
            + " `metricLabel`",
        List.of("accuracy", "balancedAccuracy", "accuracyByLabel"));
  }

  public String getMetricName() {
    return getOrDefault(metricName());
  }

  public AccuracyEvaluator setMetricName(String value) {
    return Stages.with(this, metricName(), value);
  }

  public IntParam metricLabel() {
    return new IntParam(
        uid(),
        "metricLabel",
        "the label that `accuracyByLabel` measures (>= 0)",
        ParamValidators.gtEq(0));
  }

  public int getMetricLabel() {
    return (Integer) getOrDefault(metricLabel());
  }

  public AccuracyEvaluator setMetricLabel(int value) {
    return Stages.with(this, metricLabel(), value);
  }

  @Override
  public double evaluate(Dataset<?> data) {
    Map<Integer, double[]> counts = count(data);
    return switch (getMetricName()) {
      case "accuracyByLabel" -> shares(counts).getOrDefault(getMetricLabel(), Double.NaN);
      case "balancedAccuracy" ->
          shares(counts).values().stream().mapToDouble(share -> share).average().orElse(Double.NaN);
      default ->
          counts.values().stream().mapToDouble(pair -> pair[0]).sum()
              / counts.values().stream().mapToDouble(pair -> pair[1]).sum();
    };
  }

  /** Returns the accuracy on each label that has rows, in the labels' order. */
  public Map<Integer, Double> accuracyByLabel(Dataset<?> data) {
    return shares(count(data));
  }

  @Override
  public AccuracyEvaluator copy(ParamMap extra) {
    return defaultCopy(extra);
  }

  private Map<Integer, double[]> count(Dataset<?> data) {
    StructType schema = data.schema();
    // A prediction has been through the model's thresholds, which scores have not.
    boolean decided = getTopK() == 1 && Columns.exists(schema, getPredictionCol());
    StructField label = Columns.find(schema, getLabelCol());
    List<String> names = List.of();
    if (ClassNames.areIn(label)) {
      names =
          Columns.exists(schema, getPredictionCol())
              ? Labels.names(schema, getPredictionCol())
              : List.of();
      if (names.isEmpty() && label.dataType().equals(DataTypes.BooleanType)) {
        names = ClassSurvey.names(data, label);
      } else if (names.isEmpty()) {
        throw new BadInputException(
            "column \"%s\" holds text, but no column \"%s\" names the classes in its metadata; expected the model's prediction as transform gave it, or numbers as labels"
                .formatted(label.name(), getPredictionCol()));
      }
    } else {
      Columns.requireNumber(schema, getLabelCol());
    }
    return HitCounts.of(
        data,
        decided
            ? Columns.requireNumber(schema, getPredictionCol()).name()
            : Columns.requireValues(schema, getRawPredictionCol()).name(),
        decided ? 0 : getTopK(),
        label.name(),
        names,
        isSet(ignoreLabel()) ? getIgnoreLabel() : null,
        getWeightCol());
  }

  private static Map<Integer, Double> shares(Map<Integer, double[]> counts) {
    Map<Integer, Double> shares = new TreeMap<>();
    counts.forEach((label, pair) -> shares.put(label, pair[0] / pair[1]));
    return shares;
  }
}
