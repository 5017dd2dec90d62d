package cortado.ml.internal.input.statistics;

import cortado.ml.internal.catalyst.SparkInternals;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.Function2;

/**
 * Reduces rows to one value in one job. Values travel as bytes, which all of Spark's serializers
 * take.
 */
public interface Fold<R, T extends Serializable> extends Serializable {
  T ofPartition(Iterator<R> rows);

  /** It may change and return the first. */
  T merge(T first, T second);

  default T over(JavaRDD<R> rows, Class<T> type) {
    return over(rows, type, false);
  }

  /** If values are {@code large}, the executors merge them all, and the driver gets only one. */
  default T over(JavaRDD<R> rows, Class<T> type, boolean large) {
    Function2<byte[], byte[], byte[]> merge =
        (first, second) ->
            first.length == 0 || second.length == 0
                ? (first.length == 0 ? second : first)
                : SparkInternals.toBytes(
                    merge(
                        SparkInternals.fromBytes(first, type),
                        SparkInternals.fromBytes(second, type)));
    byte[] all =
        rows.mapPartitions(part -> List.of(SparkInternals.toBytes(ofPartition(part))).iterator())
            .treeAggregate(new byte[0], merge, merge, 2, large);
    return all.length == 0
        ? ofPartition(List.<R>of().iterator())
        : SparkInternals.fromBytes(all, type);
  }
}
