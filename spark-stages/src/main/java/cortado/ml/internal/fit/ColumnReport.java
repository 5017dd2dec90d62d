package cortado.ml.internal.fit;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.Columns;
import cortado.ml.internal.input.statistics.LabelledSample;
import cortado.ml.internal.model.Encoding;
import cortado.ml.internal.model.Explanations;
import cortado.ml.internal.model.PredictorScoring;
import cortado.ml.internal.report.ColumnTables;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.runtime.data.ColumnEncoding;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Works out what a report says of a predictor's columns, once it is asked for. */
final class ColumnReport {
  // A report takes less time than featureImportances.
  private static final int MAX_COLUMNS = 512;
  private static final int MAX_SCORED_ROWS = 1 << 16;
  private static final int MAX_SAMPLED_ROWS = 2048;

  private final PredictorScoring predictor;
  private final Dataset<?> data;

  private ColumnReport(PredictorScoring predictor, Dataset<?> data) {
    this.predictor = predictor;
    this.data = data;
  }

  /** Any validation rows are sampled now, since they are gone after the fit. */
  static Function<PredictorScoring, ColumnTables> later(
      PredictorScoring now, Dataset<?> data, @Nullable Dataset<?> validation) {
    LabelledSample validated =
        validation == null ? null : new ColumnReport(now, data).sample(validation);
    return predictor -> new ColumnReport(predictor, data).tables(validated);
  }

  /** A base model's report measures no importances. */
  static ColumnTables ofBaseModel(NeuralNetPredictorParams stage, StructType schema) {
    List<ColumnTables.Use> uses = new ArrayList<>();
    uses.add(use(schema, stage.getFeaturesCol(), "What the base model reads"));
    if (!stage.getTextPairCol().isEmpty()) {
      uses.add(use(schema, stage.getTextPairCol(), "The second text"));
    }
    uses.addAll(otherUses(stage, schema));
    return new ColumnTables(uses, "", Map.of(), "");
  }

  private ColumnTables tables(@Nullable LabelledSample validated) {
    var explanations = new Explanations(predictor, data.schema());
    String metric = explanations.defaultMetric();
    int columns = explanations.groups().size();
    Map<String, Double> importances = Map.of();
    String remark = "";
    if (columns > MAX_COLUMNS) {
      remark = "The report measures none for a model with over " + MAX_COLUMNS + " features.";
    } else if (SparkInternals.context(data).isStopped()) {
      remark = "Spark had stopped before they could be measured.";
    } else {
      LabelledSample sample = validated == null ? sample(data) : validated;
      if (sample != null && sample.size() > 0) {
        importances = explanations.importances(data, sample, metric, rows(columns));
      }
    }
    return new ColumnTables(uses(explanations.readers()), metric, importances, remark);
  }

  /** Returns null unless there are columns to compare, and few enough. */
  private @Nullable LabelledSample sample(Dataset<?> rows) {
    var explanations = new Explanations(predictor, rows.schema());
    int columns = explanations.groups().size();
    return columns < 2 || columns > MAX_COLUMNS ? null : explanations.sample(rows, rows(columns));
  }

  private static int rows(int columns) {
    return Math.min(MAX_SCORED_ROWS / columns, MAX_SAMPLED_ROWS);
  }

  private List<ColumnTables.Use> uses(List<ColumnReader> readers) {
    NeuralNetPredictorParams stage = predictor.model();
    List<ColumnTables.Use> uses = new ArrayList<>();
    Encoding encoding = predictor.fitted().encoding();
    if (encoding.hasTable()) {
      encoding
          .table()
          .forEach(
              column -> uses.add(new ColumnTables.Use(column.name(), column.type(), role(column))));
    } else {
      readers.forEach(reader -> uses.add(use(data.schema(), reader.name(), role(reader))));
    }
    uses.addAll(otherUses(stage, data.schema()));
    return uses.stream().distinct().toList();
  }

  private static List<ColumnTables.Use> otherUses(
      NeuralNetPredictorParams stage, StructType schema) {
    List<ColumnTables.Use> uses = new ArrayList<>();
    uses.add(use(schema, stage.getLabelCol(), "The label"));
    if (!stage.getWeightCol().isEmpty()) {
      uses.add(use(schema, stage.getWeightCol(), "Each row's weight"));
    }
    if (!stage.getValidationIndicatorCol().isEmpty()) {
      uses.add(use(schema, stage.getValidationIndicatorCol(), "Marks the validation rows"));
    }
    return uses;
  }

  private static String role(ColumnEncoding column) {
    String role =
        switch (column.kind()) {
          case NUMBER -> counted(1, "number");
          case TIME -> "A time with its calendar parts";
          case VECTOR -> counted(column.width(), "number");
          case SPARSE -> counted(column.width(), "number") + ", kept sparse";
          case CATEGORY -> "A category with " + counted(column.values().size(), "value");
          case LIST -> "A list of ids with " + counted(column.values().size(), "value");
        };
    return role
        + (column.flagged() ? ", and a flag for empty cells" : "")
        + (column.buckets() > 0
            ? ", and " + counted(column.buckets(), "bucket") + " for the others"
            : "");
  }

  private String role(ColumnReader reader) {
    Encoding encoding = predictor.fitted().encoding();
    int category = encoding.inputs().indexOf(reader.field().name());
    if (category >= 0) {
      return "A category with " + counted(encoding.categories().get(category).size(), "value");
    }
    if (encoding.sparseWidth() > 0) {
      return counted(encoding.sparseWidth(), "number") + ", kept sparse";
    }
    if (reader.readsImages()) {
      return "An image of shape " + reader.field().describeShape();
    }
    return reader.field().isRagged() ? "A sequence" : counted(reader.field().width(), "number");
  }

  private static String counted(int count, String noun) {
    return String.format(Locale.ROOT, "%,d %s%s", count, noun, count == 1 ? "" : "s");
  }

  private static ColumnTables.Use use(StructType schema, String name, String role) {
    StructField column = Columns.find(schema, name);
    String type =
        column.dataType().equals(SQLDataTypes.VectorType())
            ? "vector"
            : Columns.holdsImages(column) ? "image" : column.dataType().simpleString();
    return new ColumnTables.Use(column.name(), type, role);
  }
}
