package cortado.ml.training;

import cortado.ml.internals.Internals;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongToIntFunction;
import org.apache.spark.Partitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaPairRDD;

/** Makes sorting shuffles, and removes their files on closing instead of at some later GC. */
final class Shuffles implements AutoCloseable {
  /** Gives a key's partition. */
  interface Route extends LongToIntFunction, Serializable {}

  private final SparkContext context;
  private final List<Integer> ids = new ArrayList<>();

  Shuffles(SparkContext context) {
    this.context = context;
  }

  <V> JavaPairRDD<Long, V> sort(JavaPairRDD<Long, V> pairs, int partitions, Route route) {
    JavaPairRDD<Long, V> sorted =
        pairs.repartitionAndSortWithinPartitions(new Router(partitions, route));
    ids.add(((ShuffleDependency<?, ?, ?>) sorted.rdd().dependencies().head()).shuffleId());
    return sorted;
  }

  @Override
  public void close() {
    ids.forEach(id -> Internals.removeShuffle(context, id));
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
