package cortado.ml.cli;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import cortado.ml.Evaluation;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetRegressionModel;
import cortado.ml.internal.input.Columns;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.ml.tables.LabelRules;
import cortado.ml.tables.TableEncoder;
import cortado.ml.tables.TableProfile;
import cortado.runtime.BadInputException;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.ml.Transformer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "evaluate", description = "Measure a model on labelled rows.")
final class EvaluateCommand extends SparkCommand {
  @Mixin ModelOption model = new ModelOption();

  @Option(
      names = "--label",
      paramLabel = "COL",
      description = "The column with the labels; by default the one that was trained on.")
  @Nullable String label;

  @Option(
      names = "--top-k",
      paramLabel = "K",
      description = "Also count a label among this many highest scores; 5 by default.")
  int topK = 5;

  @Option(names = "--json", description = "Print one JSON object.")
  boolean json;

  @Mixin PrecisionOption precision = new PrecisionOption();

  @Override
  void run(SparkSession session) throws IOException {
    positive("--top-k", topK);
    SavedPipeline pipeline = model.load(session);
    precision.applyTo(pipeline.model());
    if (!(pipeline.model() instanceof NeuralNetPredictorParams predictor)) {
      throw new BadInputException(
          "--model "
              + model.folder
              + " has no label to be measured against; expected a classifier or a regressor");
    }
    Dataset<Row> rows = pipeline.read(session, data, device.name(), err()::println);
    Optional<TableEncoder> encoder = pipeline.stage(TableEncoder.class);
    Dataset<Row> encoded;
    if (encoder.isPresent()) {
      TableEncoder table = encoder.get();
      String name = label == null ? table.getOrDefault(table.labelCol()) : label;
      StructField labels = data.column(rows, "--label", name);
      table.set(table.labelCol(), name);
      var trained = new TrainedColumns(table);
      Map<String, TableProfile.Role> roles = trained.features();
      roles.put(name, trained.label());
      String weight = table.getOrDefault(table.weightCol());
      if (Columns.exists(rows.schema(), weight)) {
        roles.put(weight, TableProfile.Role.VALUE);
      }
      LabelRules rules = table.getOrDefault(table.labelRules());
      TableProfile profile = pipeline.settle(rows, data, roles, rules.amounts() ? "" : name);
      if (!data.isLenient()) {
        rules.requireReadable(profile, labels);
      }
      boolean alone = pipeline.stages().indexOf((Transformer) pipeline.model()) == 1;
      encoded = alone ? parsed(rows, table) : pipeline.prepare(rows);
    } else {
      if (label != null) {
        predictor.set(predictor.labelCol(), label);
      }
      encoded = pipeline.prepare(rows);
    }
    Evaluation evaluation =
        predictor instanceof NeuralNetClassificationModel classifier
            ? classifier.evaluate(encoded)
            : ((NeuralNetRegressionModel) predictor).evaluate(encoded);
    if (evaluation.rows() == 0) {
      throw new BadInputException(data.name() + " has no valid rows; expected some to measure");
    }
    pipeline.noteUnseenCategories(err()::println);
    ObjectNode result =
        describe(evaluation, data.isLenient() ? rows.count() - evaluation.rows() : 0);
    if (json) {
      out().println(result);
    } else {
      print(result);
    }
  }

  private ObjectNode describe(Evaluation evaluation, long skipped) {
    Map<String, Double> metrics = evaluation.metrics();
    ObjectNode result =
        new ObjectMapper()
            .createObjectNode()
            .put("rows", evaluation.rows())
            .put("skipped", skipped);
    result.put(
        "loss", finite(evaluation.metric(metrics.containsKey("logLoss") ? "logLoss" : "mse")));
    metrics.forEach((name, value) -> result.put(name, finite(value)));
    List<String> labels = evaluation.labels();
    if (!labels.isEmpty()) {
      result.put("topK", topK).put("topKAccuracy", finite(evaluation.topKAccuracy(topK)));
      ArrayNode classes = result.putArray("classes");
      double[] rows = evaluation.rowsByLabel();
      double[] accuracies = evaluation.accuracyByLabel();
      IntStream.range(0, labels.size())
          .forEach(
              i ->
                  classes
                      .addObject()
                      .put("label", labels.get(i))
                      .put("rows", rows[i])
                      .put("accuracy", finite(accuracies[i])));
    }
    return result;
  }

  private void print(ObjectNode result) {
    result.properties().stream()
        .filter(entry -> entry.getValue().isNumber())
        .forEach(entry -> printf("%-18s %s%n", entry.getKey(), shown(entry.getValue())));
    if (result.has("classes")) {
      printf("%n%10s %9s  %s%n", "rows", "accuracy", "label");
      for (JsonNode one : result.path("classes")) {
        printf(
            "%10s %9s  %s%n",
            BadInputException.number(one.path("rows").asDouble()),
            shown(one.path("accuracy")),
            one.path("label").asText());
      }
    }
  }

  private static String shown(JsonNode value) {
    return value.isDouble()
        ? String.format(
            Locale.ROOT,
            Math.abs(value.asDouble()) < 1e-2 && value.asDouble() != 0 ? "%.3e" : "%.4f",
            value.asDouble())
        : value.isNull() ? "-" : value.asText();
  }

  /** JSON has no NaN. */
  private static @Nullable Double finite(double value) {
    return Double.isFinite(value) ? value : null;
  }
}
