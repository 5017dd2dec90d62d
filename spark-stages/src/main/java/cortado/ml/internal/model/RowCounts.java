package cortado.ml.internal.model;

import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;
import org.apache.spark.SparkContext;
import org.apache.spark.util.LongAccumulator;
import org.jspecify.annotations.Nullable;

/** What the transforms of a model and its copies have counted, in their latest Spark context. */
public final class RowCounts implements Serializable {
  private static final long serialVersionUID = 1;
  private static final String INVALID = "invalid rows";
  private static final String TRUNCATED = "truncated texts";
  private static final String UNSEEN = "unseen in ";

  private transient @Nullable SparkContext context;
  private transient @Nullable Map<String, LongAccumulator> counters;

  RowCounts() {}

  public long invalidRows() {
    return sum(INVALID);
  }

  public long truncatedTexts() {
    return sum(TRUNCATED);
  }

  /** Returns how many values of a categorical column had no embedding of their own. */
  public long unseenValues(String column) {
    return sum(UNSEEN + column);
  }

  LongAccumulator invalidCounter(SparkContext current) {
    return counter(current, INVALID);
  }

  LongAccumulator truncatedCounter(SparkContext current) {
    return counter(current, TRUNCATED);
  }

  LongAccumulator unseenCounter(SparkContext current, String column) {
    return counter(current, UNSEEN + column);
  }

  /** Starts again from 0 if the context is another one. */
  synchronized Map<String, LongAccumulator> enter(SparkContext current) {
    if (counters == null || !current.equals(context)) {
      context = current;
      counters = new HashMap<>();
    }
    return counters;
  }

  private synchronized LongAccumulator counter(SparkContext current, String name) {
    return enter(current).computeIfAbsent(name, key -> current.longAccumulator("Cortado: " + key));
  }

  private synchronized long sum(String name) {
    LongAccumulator counter = counters == null ? null : counters.get(name);
    return counter == null ? 0 : counter.sum();
  }
}
