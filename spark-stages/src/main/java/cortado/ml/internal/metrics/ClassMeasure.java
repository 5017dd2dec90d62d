package cortado.ml.internal.metrics;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The metrics of one class for each row. Rows with the label {@code ignored} are left out. */
public record ClassMeasure(Decision decision, @Nullable Integer ignored) implements Measure {
  /** The most classes whose confusion matrix is kept. */
  private static final int MAX_CONFUSION = 256;

  /** As in MLlib's logLoss. */
  private static final double LEAST_PROBABILITY = 1e-15;

  private static final int LOSS = 2;

  // After the loss come four sums for each class, then the confusion matrix, then any curves.
  private static final int ACTUAL = 0;
  private static final int PREDICTED = 1;
  private static final int HITS = 2;
  private static final int RANKS = 3;
  private static final int CONFUSION = 4;

  @Override
  public int size() {
    return curvesAt() + (classes() == 2 ? Curves.SIZE : 0);
  }

  @Override
  public void add(double[] sums, double[] scores, float[] labels, double weight) {
    int label = (int) labels[0];
    if (ignored != null && label == ignored) {
      return;
    }
    double[] raw = decision.raw(scores);
    int predicted = decision.predict(raw);
    sums[ROWS]++;
    sums[WEIGHT] += weight;
    sums[LOSS] -=
        weight * Math.log(Math.max(decision.probabilities(raw)[label], LEAST_PROBABILITY));
    sums[at(ACTUAL) + label] += weight;
    sums[at(PREDICTED) + predicted] += weight;
    sums[at(HITS) + label] += predicted == label ? weight : 0;
    sums[at(RANKS) + Decision.rank(raw, label)] += weight;
    if (classes() <= MAX_CONFUSION) {
      sums[at(CONFUSION) + label * classes() + predicted] += weight;
    }
    if (classes() == 2) {
      Curves.add(sums, curvesAt(), raw[1] - raw[0], label, weight);
    }
  }

  @Override
  public Map<String, Double> metrics(double[] sums) {
    double[] actual = part(sums, ACTUAL);
    double[] predicted = part(sums, PREDICTED);
    double[] hits = part(sums, HITS);
    Map<String, Double> metrics = new LinkedHashMap<>();
    metrics.put("accuracy", Arrays.stream(hits).sum() / sums[WEIGHT]);
    metrics.put(
        "balancedAccuracy",
        Arrays.stream(recalls(sums))
            .filter(recall -> !Double.isNaN(recall))
            .average()
            .orElse(Double.NaN));
    metrics.put(
        "f1",
        IntStream.range(0, classes())
                .filter(i -> hits[i] > 0)
                .mapToDouble(i -> actual[i] * 2 * hits[i] / (actual[i] + predicted[i]))
                .sum()
            / sums[WEIGHT]);
    metrics.put("logLoss", sums[LOSS] / sums[WEIGHT]);
    if (classes() == 2) {
      metrics.putAll(Curves.areas(sums, curvesAt()));
    }
    return metrics;
  }

  public double topKAccuracy(double[] sums, int k) {
    return Arrays.stream(part(sums, RANKS)).limit(k).sum() / sums[WEIGHT];
  }

  public double[] topKAccuracies(double[] sums) {
    double[] hits = part(sums, RANKS);
    for (int k = 1; k < hits.length; k++) {
      hits[k] += hits[k - 1];
    }
    return Arrays.stream(hits).map(weight -> weight / sums[WEIGHT]).toArray();
  }

  /** Returns the weight of each class's rows. */
  public double[] totals(double[] sums) {
    return part(sums, ACTUAL);
  }

  /** Each is NaN for a class without rows. */
  public double[] recalls(double[] sums) {
    return IntStream.range(0, classes())
        .mapToDouble(i -> sums[at(HITS) + i] / sums[at(ACTUAL) + i])
        .toArray();
  }

  /** Each is NaN for a class that is never predicted. */
  public double[] precisions(double[] sums) {
    return IntStream.range(0, classes())
        .mapToDouble(i -> sums[at(HITS) + i] / sums[at(PREDICTED) + i])
        .toArray();
  }

  /** Returns a row for each actual class, or none if there are too many. */
  public double[][] confusion(double[] sums) {
    return IntStream.range(0, classes() <= MAX_CONFUSION ? classes() : 0)
        .mapToObj(i -> part(sums, CONFUSION + i))
        .toArray(double[][]::new);
  }

  private int classes() {
    return decision.classes();
  }

  private int at(int part) {
    return LOSS + 1 + part * classes();
  }

  private double[] part(double[] sums, int part) {
    return Arrays.copyOfRange(sums, at(part), at(part + 1));
  }

  private int curvesAt() {
    return at(CONFUSION + (classes() <= MAX_CONFUSION ? classes() : 0));
  }
}
