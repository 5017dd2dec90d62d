package cortado.ml.internal.python;

import cortado.ml.Evaluation;
import cortado.ml.TrainingSummary;
import cortado.runtime.Blob;
import cortado.runtime.Weights;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;

/** Java's results as the plain values that Python gets. */
final class Answers {
  /** A Connect server keeps a session's latest answers with its plans, so each has to be small. */
  private static final int MOST_WEIGHTS = 1 << 19;

  private Answers() {}

  /** A fit chooses some defaults, so those come too. */
  static Map<String, Object> params(Params stage) {
    Map<String, Object> set = new LinkedHashMap<>();
    Map<String, Object> defaults = new LinkedHashMap<>();
    for (Param<?> param : stage.params()) {
      if (stage.isSet(param)) {
        set.put(param.name(), stage.get(param).get());
      }
      if (stage.hasDefault(param)) {
        defaults.put(param.name(), stage.getDefault(param).get());
      }
    }
    return Map.of("uid", stage.uid(), "set", set, "defaults", defaults);
  }

  /** Returns all of a summary that needs no Spark job. */
  static Map<String, Object> summary(TrainingSummary summary) {
    Map<String, Object> histories = new LinkedHashMap<>();
    for (String metric : summary.validationMetrics().keySet()) {
      histories.put(metric, summary.validationHistory(metric));
    }
    return Map.ofEntries(
        Map.entry("text", summary.toString()),
        Map.entry("lossHistory", summary.lossHistory()),
        Map.entry("accuracyHistory", summary.accuracyHistory()),
        Map.entry("rowsSeen", summary.rowsSeen()),
        Map.entry("skippedRows", summary.skippedRows()),
        Map.entry("steps", summary.steps()),
        Map.entry("freshLayers", summary.freshLayers()),
        Map.entry("hasValidation", summary.hasValidation()),
        Map.entry("bestEpoch", summary.bestEpoch()),
        Map.entry("validationMetrics", summary.validationMetrics()),
        Map.entry("validationHistories", histories),
        Map.entry("numWorkers", summary.numWorkers()),
        Map.entry("workers", summary.workers()),
        Map.entry("aggregation", summary.aggregation()),
        Map.entry("gradientExchange", summary.gradientExchange()),
        Map.entry("notes", summary.notes()),
        Map.entry("feedSeconds", summary.feedSeconds()),
        Map.entry("computeSeconds", summary.computeSeconds()),
        Map.entry("exchangeSeconds", summary.exchangeSeconds()));
  }

  static Map<String, Object> evaluation(Evaluation evaluation) {
    Map<String, Object> figures = new LinkedHashMap<>();
    figures.put("text", evaluation.toString());
    figures.put("rows", evaluation.rows());
    figures.put("metrics", evaluation.metrics());
    figures.put("labels", evaluation.labels());
    if (!evaluation.labels().isEmpty()) {
      figures.put("rowsByLabel", evaluation.rowsByLabel());
      figures.put("accuracyByLabel", evaluation.accuracyByLabel());
      figures.put("precisionByLabel", evaluation.precisionByLabel());
      figures.put("confusionMatrix", evaluation.confusionMatrix());
      figures.put("topKAccuracies", evaluation.topKAccuracies());
    }
    return figures;
  }

  static Map<String, Integer> weightCounts(Weights weights) {
    Map<String, Integer> counts = new LinkedHashMap<>();
    weights.tensors().forEach((name, tensor) -> counts.put(name, tensor.count()));
    return counts;
  }

  /** Returns the next weights, as little-endian floats, of all tensors one after the other. */
  static byte[] weights(Weights weights, long first) {
    int count = (int) Math.min(weights.bytes() / Float.BYTES - first, MOST_WEIGHTS);
    ByteBuffer bytes = ByteBuffer.allocate(Float.BYTES * count).order(ByteOrder.LITTLE_ENDIAN);
    FloatBuffer floats = bytes.asFloatBuffer();
    long start = 0;
    for (Blob tensor : weights.tensors().values()) {
      long from = first + floats.position() - start;
      if (floats.hasRemaining() && from < tensor.count()) {
        int length = (int) Math.min(tensor.count() - from, floats.remaining());
        floats.put(tensor.floats().slice((int) from, length));
      }
      start += tensor.count();
    }
    return bytes.array();
  }
}
