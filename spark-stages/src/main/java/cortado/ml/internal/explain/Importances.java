package cortado.ml.internal.explain;

import static java.util.Objects.requireNonNull;

import cortado.ml.internal.catalyst.SerializedBroadcast;
import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.statistics.LabelledSample;
import cortado.ml.internal.input.statistics.LabelledSample.Example;
import cortado.ml.internal.metrics.Measure;
import cortado.ml.internal.scoring.RowScorer;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.spark.SparkContext;
import org.apache.spark.broadcast.Broadcast;

/**
 * Permutation importances: how much worse a metric gets when a group's values are shuffled among
 * the rows of a sample.
 *
 * @param rows about how many to score for each group. A smaller sample is repeated.
 */
public record Importances(
    RowScorer scorer, List<InputGroup> groups, Measure measure, String metric, int rows, long seed)
    implements Serializable {
  /** Returns them by falling importance, from one job whose tasks share the groups out. */
  public Map<String, Double> of(SparkContext context, LabelledSample sample) {
    Broadcast<LabelledSample> shared =
        SerializedBroadcast.of(context, LabelledSample.class, sample);
    int count = groups.size();
    List<Double> metrics;
    try {
      metrics =
          context
              .range(0, count + 1L, 1, Math.min(count + 1, context.defaultParallelism()))
              .toJavaRDD()
              .map(index -> measured(shared.value(), ((Long) index).intValue()))
              .collect();
    } finally {
      SparkInternals.destroy(context, shared);
    }
    double intact = metrics.get(count);
    double[] worse =
        metrics.stream()
            .mapToDouble(value -> Measure.isLargerBetter(metric) ? intact - value : value - intact)
            .toArray();
    Map<String, Double> ranked = new LinkedHashMap<>();
    IntStream.range(0, count)
        .boxed()
        .sorted(Comparator.comparingDouble(i -> -worse[i]))
        .forEachOrdered(i -> ranked.put(groups.get(i).name(), worse[i]));
    return ranked;
  }

  /** Returns the metric with one group shuffled, or with none for the index after the last. */
  private double measured(LabelledSample sample, int index) {
    List<Example> drawn = sample.draw(sample.size() * Math.max(rows / sample.size(), 1));
    List<Example> donors = new ArrayList<>(drawn);
    Collections.shuffle(donors, new Random(new SplittableRandom(seed + index).nextLong()));
    InputGroup group = index < groups.size() ? groups.get(index) : new InputGroup("", List.of());
    double[] sums = new double[measure.size()];
    scorer.score(
        drawn.size(),
        i -> group.replaced(drawn.get(i).inputs(), donors.get(i).inputs()),
        (scores, i) -> measure.add(sums, scores, drawn.get(i).label(), 1));
    return requireNonNull(measure.metrics(sums).get(metric));
  }
}
