package cortado.ml.internal.model;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.explain.Background;
import cortado.ml.internal.explain.Contributions;
import cortado.ml.internal.explain.Importances;
import cortado.ml.internal.explain.InputGroup;
import cortado.ml.internal.explain.InputGroups;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.LabelledReader;
import cortado.ml.internal.input.TextReader;
import cortado.ml.internal.input.statistics.LabelledSample;
import cortado.ml.internal.metrics.Decision;
import cortado.ml.internal.metrics.Measure;
import cortado.ml.internal.metrics.NumberMeasure;
import cortado.ml.internal.scoring.RowScorer;
import cortado.ml.internal.scoring.ScoreFunction;
import cortado.ml.param.Stages;
import cortado.runtime.BadInputException;
import cortado.runtime.data.Field;
import cortado.runtime.data.RaggedInputs;
import cortado.runtime.format.huggingface.HuggingFaceNet;
import cortado.runtime.model.PredictorNet;
import cortado.runtime.model.Target;
import cortado.runtime.plan.Blueprint;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.ml.attribute.Attribute;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.attribute.NumericAttribute;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** A classifier's or a regressor's importances and contributions, for rows of one schema. */
public final class Explanations {
  private static final int MAX_COLUMNS = 4096;
  private static final int MAX_SCORED_ROWS = 1 << 20;
  private static final int MAX_SAMPLED_ROWS = 10_000;

  /** A small sample is repeated up to the limit, and each of a base model's rows is slow. */
  private static final int MAX_BASE_MODEL_ROWS = 512;

  private final PredictorScoring predictor;
  private final StructType schema;
  private final List<ColumnReader> readers;

  public Explanations(PredictorScoring predictor, StructType schema) {
    this.predictor = predictor;
    this.schema = schema;
    readers = predictor.readers(schema, column -> null);
  }

  /** Returns the model's columns, in the order of their contributions. */
  public List<InputGroup> groups() {
    Encoding encoding = predictor.fitted().encoding();
    if (encoding.hasTable()) {
      return InputGroups.of(encoding.tableEncoding(), ColumnReader.fields(readers));
    }
    return InputGroups.of(
        schema, readers, predictor.task().ragged(), predictor.fitted().encoding().inputs());
  }

  public List<ColumnReader> readers() {
    return readers;
  }

  /** Returns {@code validationMetric}, or what stands for it if it is the net's own loss. */
  public String defaultMetric() {
    String chosen = predictor.model().getValidationMetric();
    return metrics().contains(chosen)
        ? chosen
        : predictor.measure() instanceof NumberMeasure ? "rmse" : "logLoss";
  }

  public Map<String, Double> importances(Dataset<?> data, String metric) {
    if (!metrics().contains(metric)) {
      throw new BadInputException(
          "this model has no metric \"" + metric + "\"; expected one of " + metrics());
    }
    int columns = groups().size();
    if (columns > MAX_COLUMNS) {
      throw new BadInputException(
          "this model has %d features; expected at most %d for featureImportances"
              .formatted(columns, MAX_COLUMNS));
    }
    int rows =
        predictor.fitted().net().spec() instanceof HuggingFaceNet
            ? MAX_BASE_MODEL_ROWS
            : Math.min(MAX_SCORED_ROWS / columns, MAX_SAMPLED_ROWS);
    LabelledSample sample = sample(data, rows);
    if (sample.size() == 0) {
      throw new BadInputException(
          "the data has no valid row with a weight above 0; expected some for featureImportances");
    }
    return importances(data, sample, metric, rows);
  }

  /** {@code data} only supplies the Spark context. */
  public Map<String, Double> importances(
      Dataset<?> data, LabelledSample sample, String metric, int rows) {
    return new Importances(scorer(data), groups(), predictor.measure(), metric, rows, seed())
        .of(SparkInternals.context(data), sample);
  }

  public LabelledSample sample(Dataset<?> data, int rows) {
    LabelledReader labels = predictor.labels(schema);
    return LabelledSample.of(data, readers, predictor.task().ragged(), labels, rows, seed());
  }

  /** Summarises training rows in one job, unless the model can have no contributions. */
  public Background background(Dataset<?> training) {
    return obstacle(predictor.target(), predictor.task().blueprint(), readers).isPresent()
        ? Background.NONE
        : Background.of(
            sample(training, Background.SAMPLED_ROWS), ColumnReader.fields(readers), groups());
  }

  /** Refuses a model that can have no contributions, whatever its background. */
  public static void requireExplainable(
      Target target, Blueprint scoring, List<ColumnReader> readers) {
    Optional<String> obstacle = obstacle(target, scoring, readers);
    if (obstacle.isPresent()) {
      throw new BadInputException("contribPredictionCol is set, but " + obstacle.get());
    }
  }

  StructField contributionField() {
    requireExplainable(predictor.target(), predictor.task().blueprint(), readers);
    if (!predictor.fitted().background().covers(ColumnReader.fields(readers))) {
      throw new BadInputException(
          "contribPredictionCol is set, but this model has no summary of its training rows to"
              + " compare a row with: it is pretrained, is from an earlier release, or is a net of"
              + " your own that was fitted without that Param. Fit it with contribPredictionCol"
              + " set; setInitialModel goes on from its weights");
    }
    String name = predictor.model().getContribPredictionCol();
    Attribute[] slots =
        Stream.concat(groups().stream().map(InputGroup::name), Stream.of("(baseline)"))
            .map(NumericAttribute.defaultAttr()::withName)
            .toArray(Attribute[]::new);
    return new StructField(
        name, SQLDataTypes.VectorType(), true, new AttributeGroup(name, slots).toMetadata());
  }

  /** {@code scores} holds one Vector for each row, or null. */
  Column contributions(Dataset<?> data, Column scores) {
    Decision decision =
        predictor.target() instanceof Target.Numbers
            ? null
            : new Decision(predictor.outputs(), false, Stages.thresholds(predictor.model()));
    var function =
        new Contributions(
            scorer(data),
            groups(),
            predictor.fitted().background(),
            decision,
            predictor.firstTargetOffset(),
            seed());
    return functions
        .udf(function, SQLDataTypes.VectorType())
        .apply(scores, ScoreFunction.inputs(readers));
  }

  private static Optional<String> obstacle(
      Target target, Blueprint scoring, List<ColumnReader> readers) {
    List<Field> fields = ColumnReader.fields(readers);
    long values = fields.stream().mapToLong(Field::width).sum();
    if (target instanceof Target.Tags
        || (target instanceof Target.Numbers && PredictorNet.scoresPerRow(scoring) > 1)) {
      return Optional.of("a row has several labels or targets; expected one");
    }
    if (readers.stream().anyMatch(ColumnReader::readsImages)) {
      return Optional.of("the net reads images; expected numbers or categories");
    }
    if (readers.stream().anyMatch(TextReader.class::isInstance)) {
      return Optional.of("the net reads texts; expected numbers or categories");
    }
    if (new RaggedInputs(scoring).needsGroups()) {
      return Optional.of("the net takes no empty sequence to compare a row with");
    }
    return values > Background.MAX_VALUES
        ? Optional.of(
            "a row has %d values; expected at most %d".formatted(values, Background.MAX_VALUES))
        : Optional.empty();
  }

  private Set<String> metrics() {
    Measure measure = predictor.measure();
    return measure.metrics(new double[measure.size()]).keySet();
  }

  private RowScorer scorer(Dataset<?> data) {
    return predictor
        .fitted()
        .scoring()
        .rowScorer(data, predictor.task(), readers, predictor.model());
  }

  private long seed() {
    return predictor.model().getSeed();
  }
}
