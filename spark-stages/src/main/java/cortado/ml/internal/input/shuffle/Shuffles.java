package cortado.ml.internal.input.shuffle;

import cortado.ml.internal.catalyst.SparkInternals;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.LongToIntFunction;
import org.apache.spark.Partitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;

/** Makes sorting shuffles, and removes their files on closing instead of at some later GC. */
@SuppressWarnings(
    "serial") // javac warns of lambdas that call private methods in packages named internal.
public final class Shuffles implements AutoCloseable {
  /** Gives a key's partition. */
  public interface Route extends LongToIntFunction, Serializable {}

  private final SparkContext context;
  private final List<Integer> ids = new ArrayList<>();
  private final String jobTag = "cortado-" + UUID.randomUUID();

  /** The jobs that the calling thread starts from now on end when this closes. */
  public Shuffles(SparkContext context) {
    this.context = context;
    context.addJobTag(jobTag);
  }

  /**
   * Sorts rows by hashes, which it cuts into equal ranges. Sampling for bounds would take a job.
   */
  public JavaRDD<KeyedRow> sortByHash(JavaRDD<KeyedRow> rows, int ranges) {
    return sortRows(rows, ranges, hash -> rangeOf(hash, ranges));
  }

  static int rangeOf(long hash, int ranges) {
    long top = (hash - Long.MIN_VALUE) >>> Integer.SIZE;
    return (int) ((top * ranges) >>> Integer.SIZE);
  }

  /** As {@link #sort}, but much faster for many small rows. */
  JavaRDD<KeyedRow> sortRows(JavaRDD<KeyedRow> rows, int partitions, Route route) {
    return sort(
            rows.mapPartitionsToPair(part -> SortedRuns.blocks(part, partitions, route)),
            partitions,
            route)
        .mapPartitions(SortedRuns::merged);
  }

  public <V> JavaPairRDD<Long, V> sort(JavaPairRDD<Long, V> pairs, int partitions, Route route) {
    JavaPairRDD<Long, V> sorted =
        pairs.repartitionAndSortWithinPartitions(new Router(partitions, route));
    ids.add(((ShuffleDependency<?, ?, ?>) sorted.rdd().dependencies().head()).shuffleId());
    return sorted;
  }

  /** A map task that ended after its shuffle was removed would bring down Spark's scheduler. */
  @Override
  public void close() {
    context.removeJobTag(jobTag);
    if (!ids.isEmpty() && SparkInternals.endJobs(context, jobTag)) {
      ids.forEach(id -> SparkInternals.removeShuffle(context, id));
    }
  }

  private static final class Router extends Partitioner {
    private static final long serialVersionUID = 1;
    private final int count;
    private final Route route;

    Router(int count, Route route) {
      this.count = count;
      this.route = route;
    }

    @Override
    public int numPartitions() {
      return count;
    }

    @Override
    public int getPartition(Object key) {
      return route.applyAsInt((Long) key);
    }
  }
}
