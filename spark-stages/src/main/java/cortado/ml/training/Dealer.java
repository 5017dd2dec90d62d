package cortado.ml.training;

import cortado.ml.internals.ColumnReader;
import cortado.ml.internals.KeyedRows;
import cortado.runtime.spec.BadInputException;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.Partitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * Sorts the rows by a seeded hash of their content and deals them out in turn. The shards then
 * depend on neither partitioning nor fetch order, are even, and are mixed even if the input is
 * sorted by class.
 */
final class Dealer {
  private Dealer() {}

  /** Partition w holds worker w's rows in order. */
  record Shards(JavaRDD<byte[]> rows, long count) {}

  static Shards deal(Dataset<?> data, List<ColumnReader> readers, int workers, long seed) {
    JavaRDD<Serializable> sorted =
        KeyedRows.of(data, readers, seed)
            .repartitionAndSortWithinPartitions(new Ranges(workers))
            .values();
    long[] starts = new long[workers + 1];
    List<Census> censuses =
        sorted.mapPartitions(values -> List.of(Census.of(values)).iterator()).collect();
    for (int range = 0; range < workers; range++) {
      String problem = censuses.get(range).problem;
      if (problem != null) {
        throw new BadInputException(problem);
      }
      starts[range + 1] = starts[range] + censuses.get(range).rows;
    }
    JavaRDD<byte[]> rows = sorted.map(row -> (byte[]) row);
    if (workers > 1) {
      rows =
          JavaPairRDD.fromJavaRDD(
                  rows.mapPartitionsWithIndex(
                      (range, values) -> numbered(values, starts[range]), false))
              .repartitionAndSortWithinPartitions(new Turns(workers))
              .values();
    }
    return new Shards(rows, starts[workers]);
  }

  private static Iterator<Tuple2<Long, byte[]>> numbered(Iterator<byte[]> rows, long start) {
    return new Iterator<>() {
      private long position = start;

      @Override
      public boolean hasNext() {
        return rows.hasNext();
      }

      @Override
      public Tuple2<Long, byte[]> next() {
        return new Tuple2<>(position++, rows.next());
      }
    };
  }

  private record Census(long rows, @Nullable String problem) implements Serializable {
    static Census of(Iterator<Serializable> values) {
      long rows = 0;
      for (; values.hasNext(); rows++) {
        if (values.next() instanceof String problem) {
          return new Census(rows, problem);
        }
      }
      return new Census(rows, null);
    }
  }

  /** Cuts the hashes into equal ranges. Sampling for bounds would read the input a second time. */
  private static final class Ranges extends Partitioner {
    private static final long serialVersionUID = 1;
    private final int count;

    Ranges(int count) {
      this.count = count;
    }

    @Override
    public int numPartitions() {
      return count;
    }

    @Override
    public int getPartition(Object hash) {
      long top = ((Long) hash - Long.MIN_VALUE) >>> Integer.SIZE;
      return (int) ((top * count) >>> Integer.SIZE);
    }
  }

  private static final class Turns extends Partitioner {
    private static final long serialVersionUID = 1;
    private final int count;

    Turns(int count) {
      this.count = count;
    }

    @Override
    public int numPartitions() {
      return count;
    }

    @Override
    public int getPartition(Object position) {
      return (int) ((Long) position % count);
    }
  }
}
