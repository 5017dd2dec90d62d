package cortado.ml.internal.input.shuffle;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.ColumnReader;
import cortado.runtime.BadInputException;
import cortado.runtime.data.RaggedInputs;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.stream.LongStream;
import org.apache.commons.collections4.IteratorUtils;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * Sorts the rows by a seeded hash of their content and deals them out in turn. The shards then
 * depend on neither partitioning nor fetch order, are even, and are mixed even if the input is
 * sorted by class.
 */
@SuppressWarnings("serial") // javac warns of lambdas that call private methods in "internal".
public final class RowPartitioner {
  public static final String CHANGED =
      "The input changed between two readings; cache or checkpoint it";

  /** The key of each map task's {@link Count}. These have the last partition to themselves. */
  private static final long COUNTS = Long.MIN_VALUE;

  /** The checksum is the sum of the rows' hashes, so their order does not matter. */
  public record Census(long rows, long checksum, long skipped) {
    public static final Census NONE = new Census(0, 0, 0);
  }

  private final Shuffles shuffles;
  private final JavaRDD<ByteBuffer> sorted;
  private final long[] starts;
  private final Census census;

  /**
   * Reads the rows, and refuses them if there are none, or if one is bad and may not be skipped.
   *
   * @param what names the rows in a message
   */
  public RowPartitioner(Shuffles shuffles, String what, InputRows given, int ranges, long seed) {
    List<ColumnReader> readers = given.readers();
    RaggedInputs ragged = given.ragged();
    boolean skip = given.skipInvalid();
    this.shuffles = shuffles;
    JavaPairRDD<Long, byte[]> blocks =
        shuffles.sort(
            ColumnReader.rows(given.data(), readers)
                .mapPartitionsToPair(
                    rows ->
                        blocksAndCount(rows, new RowEncoder(readers, ragged, seed), skip, ranges)),
            ranges + 1,
            key -> key == COUNTS ? ranges : Shuffles.rangeOf(key, ranges));
    Count count = count(blocks, ranges);
    if (count.problem != null) {
      throw new BadInputException(count.problem);
    }
    starts = new long[ranges + 1];
    for (int range = 0; range < ranges; range++) {
      starts[range + 1] = starts[range] + count.rows[range];
    }
    long[] checksums = count.checksums;
    long skipped = count.skipped;
    sorted =
        new LeadingPartitionsRdd<>(blocks.rdd(), ranges)
            .toJavaRDD()
            .mapPartitionsWithIndex(
                (range, part) -> verified(SortedRuns.merged(part), checksums[range]), false);
    census = new Census(starts[ranges], LongStream.of(checksums).sum(), skipped);

    if (census.rows == 0) {
      throw new BadInputException(
          what
              + " has 0 rows; expected at least one, with the columns "
              + readers.stream()
                  .map(ColumnReader::name)
                  .filter(name -> !name.isEmpty())
                  .distinct()
                  .map(name -> "\"" + name + "\"")
                  .collect(joining(" and "))
              + (skipped == 0
                  ? ""
                  : ". " + skipped + " invalid rows were skipped; handleInvalid error says why"));
    }
  }

  public Census census() {
    return census;
  }

  /** Partition w holds worker w's rows in order. */
  public JavaRDD<ByteBuffer> deal(int workers) {
    if (workers == 1 && sorted.getNumPartitions() == 1) {
      return sorted;
    }
    long[] firsts = starts;
    JavaRDD<KeyedRow> numbered =
        sorted.mapPartitionsWithIndex((range, rows) -> numbered(rows, firsts[range]), false);
    return shuffles
        .sortRows(numbered, workers, position -> (int) (position % workers))
        .map(KeyedRow::bytes);
  }

  /** Counting on this side of the shuffle saves a reading of the other. */
  private static Iterator<Tuple2<Long, byte[]>> blocksAndCount(
      Iterator<InternalRow> rows, RowEncoder encoder, boolean skip, int ranges) {
    var count = new Count(ranges);
    Iterator<Tuple2<Long, byte[]>> blocks =
        SortedRuns.blocks(
            valid(rows, encoder, skip, count), ranges, hash -> Shuffles.rangeOf(hash, ranges));
    return IteratorUtils.chainedIterator(
        IteratorUtils.transformedIterator(
            blocks, block -> new Tuple2<>(Math.max(block._1(), COUNTS + 1), block._2())),
        IteratorUtils.transformedIterator(
            List.of(count).iterator(), all -> new Tuple2<>(COUNTS, SparkInternals.toBytes(all))));
  }

  /**
   * Unless bad rows are skipped, the first ends its partition. It fails no task, so Spark does not
   * retry what cannot succeed.
   */
  private static Iterator<KeyedRow> valid(
      Iterator<InternalRow> rows, RowEncoder encoder, boolean skip, Count count) {
    return new Iterator<>() {
      private @Nullable KeyedRow next;

      @Override
      public boolean hasNext() {
        while (next == null && count.problem == null && rows.hasNext()) {
          InternalRow row = rows.next();
          try {
            next = encoder.encode(row);
            count.add(next.key());
          } catch (BadInputException e) {
            count.skipped++;
            count.problem = skip ? null : e.getMessage();
          }
        }
        return next != null;
      }

      @Override
      public KeyedRow next() {
        var unused = hasNext();
        KeyedRow row = requireNonNull(next);
        next = null;
        return row;
      }
    };
  }

  /** A failure of the user's own query stays the exception that Spark makes of it. */
  private static Count count(JavaPairRDD<Long, byte[]> blocks, int ranges) {
    try {
      List<byte[]> total =
          blocks.mapPartitions(
                  counts -> List.of(SparkInternals.toBytes(Count.sum(counts, ranges))).iterator())
              .collectPartitions(new int[] {ranges})[0];
      return SparkInternals.fromBytes(total.get(0), Count.class);
    } catch (Exception e) {
      if (SparkInternals.isCancellation(blocks.context(), e)) {
        throw new CancellationException("the fit was cancelled: " + e.getMessage());
      }
      throw e;
    }
  }

  /**
   * Spark reads the input again for shuffle output that was lost. If it then gave other rows, some
   * would be trained on twice and some never, or validated on after they were trained on.
   */
  private static Iterator<ByteBuffer> verified(Iterator<KeyedRow> rows, long expected) {
    return new Iterator<>() {
      private long checksum;

      @Override
      public boolean hasNext() {
        boolean more = rows.hasNext();
        if (!more && checksum != expected) {
          throw new BadInputException(
              "the rows of a lost executor were computed again, and differ. " + CHANGED);
        }
        return more;
      }

      @Override
      public ByteBuffer next() {
        KeyedRow row = rows.next();
        checksum += row.key();
        return row.bytes();
      }
    };
  }

  private static Iterator<KeyedRow> numbered(Iterator<ByteBuffer> rows, long start) {
    return new Iterator<>() {
      private long position = start;

      @Override
      public boolean hasNext() {
        return rows.hasNext();
      }

      @Override
      public KeyedRow next() {
        return new KeyedRow(position++, rows.next());
      }
    };
  }

  /** The rows and the checksum of each range, and the invalid rows. */
  private static final class Count implements Serializable {
    private static final long serialVersionUID = 1;

    final long[] rows;
    final long[] checksums;
    long skipped;
    @Nullable String problem;

    Count(int ranges) {
      rows = new long[ranges];
      checksums = new long[ranges];
    }

    static Count sum(Iterator<Tuple2<Long, byte[]>> counts, int ranges) {
      var sum = new Count(ranges);
      while (counts.hasNext()) {
        Count count = SparkInternals.fromBytes(counts.next()._2(), Count.class);
        Arrays.setAll(sum.rows, i -> sum.rows[i] + count.rows[i]);
        Arrays.setAll(sum.checksums, i -> sum.checksums[i] + count.checksums[i]);
        sum.skipped += count.skipped;
        sum.problem = sum.problem == null ? count.problem : sum.problem;
      }
      return sum;
    }

    void add(long hash) {
      int range = Shuffles.rangeOf(hash, rows.length);
      rows[range]++;
      checksums[range] += hash;
    }
  }
}
