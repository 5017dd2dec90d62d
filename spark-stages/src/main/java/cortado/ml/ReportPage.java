package cortado.ml;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.github.mustachejava.DefaultMustacheFactory;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.apache.commons.io.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * A fit as one HTML page that needs no network. The template escapes all text, and the charts get
 * their numbers from attributes, so nothing of the user's is ever inside a script.
 */
final class ReportPage {
  private static final String UPLOT = "/META-INF/resources/webjars/uplot/1.6.30/dist/";

  /** Of more classes than this, the page shows those with the most mistakes. */
  private static final int MAX_CLASSES = 30;

  private final TrainingSummary summary;
  private final Map<String, Object> page = new HashMap<>();

  private ReportPage(TrainingSummary summary) {
    this.summary = summary;
  }

  static String of(TrainingSummary summary, @Nullable Evaluation evaluation) {
    var report = new ReportPage(summary);
    report.addFacts();
    report.addCharts();
    report.addTimes();
    Map<String, Double> metrics =
        evaluation == null ? summary.validationMetrics() : evaluation.metrics();
    report.page.put("rowsKind", summary.hasValidation() ? "validation" : "training");
    report.page.put("hasMetrics", !metrics.isEmpty());
    report.page.put(
        "metrics",
        metrics.entrySet().stream()
            .map(metric -> pair(metric.getKey(), format("%.4g", metric.getValue())))
            .toList());
    if (evaluation != null && !evaluation.labels().isEmpty()) {
      report.addClasses(evaluation);
    }
    report.page.put("chartScript", resource(UPLOT + "uPlot.iife.min.js"));
    report.page.put("chartStyle", resource(UPLOT + "uPlot.min.css"));
    return new DefaultMustacheFactory()
        .compile(new StringReader(resource("/cortado/ml/report.html")), "report")
        .execute(new StringWriter(), report.page)
        .toString();
  }

  private void addFacts() {
    List<Map<String, Object>> facts = new ArrayList<>();
    int epochs = summary.lossHistory().length;
    facts.add(
        pair(
            "Epochs",
            epochs
                + (summary.bestEpoch() == epochs
                    ? ""
                    : ", of which the model is number " + summary.bestEpoch())));
    facts.add(pair("Steps", format("%,d", summary.steps())));
    facts.add(pair("Rows trained on, over all epochs", format("%,d", summary.rowsSeen())));
    if (summary.skippedRows() > 0) {
      facts.add(pair("Invalid rows skipped", format("%,d", summary.skippedRows())));
    }
    facts.add(pair("Workers", summary.numWorkers() + ", in " + summary.aggregation()));
    summary.workers().stream().limit(1).forEach(worker -> facts.add(pair("First worker", worker)));
    summary.notes().forEach(note -> facts.add(pair("Note", note)));
    page.put("facts", facts);
  }

  private void addCharts() {
    Set<String> metrics = new LinkedHashSet<>(List.of("loss", "accuracy"));
    summary.validationMetrics().keySet().stream()
        .filter(
            Set.of("areaUnderROC", "rmse", "microF1Measure", summary.validationMetric())::contains)
        .forEach(metrics::add);
    List<Map<String, Object>> charts = new ArrayList<>();
    for (String metric : metrics) {
      ObjectNode series = new ObjectMapper().createObjectNode();
      addSeries(
          series,
          "training",
          metric.equals("loss")
              ? summary.lossHistory()
              : metric.equals("accuracy") ? summary.accuracyHistory() : new double[0]);
      if (summary.validationMetrics().containsKey(metric)) {
        addSeries(series, "validation", summary.validationHistory(metric));
      }
      if (!series.isEmpty()) {
        charts.add(pair(metric, series.toString()));
      }
    }
    page.put("charts", charts);
  }

  private static void addSeries(ObjectNode series, String name, double[] values) {
    if (Arrays.stream(values).anyMatch(Double::isFinite)) {
      ArrayNode points = series.putArray(name);
      Arrays.stream(values)
          .forEach(
              value -> points.add(Double.isFinite(value) ? Float.valueOf((float) value) : null));
    }
  }

  private void addTimes() {
    double total =
        Math.max(
            summary.feedSeconds() + summary.computeSeconds() + summary.exchangeSeconds(),
            Double.MIN_NORMAL);
    BiFunction<String, Double, Map<String, Object>> part =
        (name, seconds) ->
            Map.of(
                "name",
                name,
                "seconds",
                format("%.2f", seconds),
                "percent",
                format("%.0f", 100 * seconds / total));
    page.put(
        "times",
        List.of(
            part.apply("Feed", summary.feedSeconds()),
            part.apply("Compute", summary.computeSeconds()),
            part.apply("Exchange", summary.exchangeSeconds())));
  }

  private void addClasses(Evaluation evaluation) {
    List<String> labels = evaluation.labels();
    double[] rows = evaluation.rowsByLabel();
    double[] accuracies = evaluation.accuracyByLabel();
    double[][] confusion = evaluation.confusionMatrix();
    List<Integer> shown =
        IntStream.range(0, labels.size())
            .boxed()
            .sorted(
                Comparator.comparingDouble(i -> rows[i] == 0 ? 1 : -rows[i] * (1 - accuracies[i])))
            .limit(MAX_CLASSES)
            .sorted()
            .toList();
    List<Integer> columns = confusion.length == 0 ? List.of() : shown;
    List<Map<String, Object>> lines = new ArrayList<>();
    for (int actual : shown) {
      lines.add(
          Map.of(
              "label", labels.get(actual),
              "rows", count(rows[actual]),
              "accuracy", rows[actual] == 0 ? "" : format("%.1f%%", 100 * accuracies[actual]),
              "cells",
                  columns.stream()
                      .map(
                          predicted ->
                              cell(confusion[actual][predicted], rows[actual], predicted == actual))
                      .toList()));
    }
    page.put(
        "classes",
        Map.of(
            "columns",
            columns.stream().map(labels::get).toList(),
            "lines",
            lines,
            "remark",
            shown.size() == labels.size()
                ? ""
                : "These are the %d of %d classes with the most mistakes."
                    .formatted(shown.size(), labels.size())));
  }

  /** The square root lets rare mistakes show. */
  private static Map<String, Object> cell(double rows, double ofClass, boolean right) {
    return Map.of(
        "count",
        rows == 0 ? "" : count(rows),
        "kind",
        right ? "right" : "wrong",
        "shade",
        format("%.2f", rows == 0 ? 0 : 0.6 * Math.sqrt(rows / ofClass)));
  }

  private static String count(double rows) {
    return format(rows == Math.rint(rows) ? "%,.0f" : "%,.4g", rows);
  }

  private static Map<String, Object> pair(String name, String value) {
    return Map.of("name", name, "value", value);
  }

  private static String format(String pattern, Object value) {
    return String.format(Locale.ROOT, pattern, value);
  }

  private static String resource(String name) {
    try (InputStream in = requireNonNull(ReportPage.class.getResourceAsStream(name), name)) {
      return IOUtils.toString(in, StandardCharsets.UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
