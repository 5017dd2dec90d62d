package cortado.ml.internal.input.statistics;

import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.LabelledReader;
import cortado.ml.internal.input.RowReader;
import cortado.runtime.BadInputException;
import cortado.runtime.data.RaggedInputs;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.unsafe.Platform;

/**
 * A bottom-k sample of whole rows as a net reads them: the distinct ones with the least hashes. It
 * depends on neither the order of the rows nor their partitions.
 */
public final class LabelledSample implements Serializable {
  private static final long serialVersionUID = 1;
  private static final long MAX_BYTES = 32 << 20;

  /** A row with the bytes of each of its fields. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  public record Example(byte[][] inputs, float[] label, float weight) implements Serializable {
    private long bytes() {
      return Stream.of(inputs).mapToLong(field -> field.length).sum()
          + (long) Float.BYTES * label.length;
    }

    private long hash(long seed) {
      long hash = XXH64.hashInt(Float.floatToIntBits(weight), seed);
      for (byte[] field : inputs) {
        hash = XXH64.hashUnsafeBytes(field, Platform.BYTE_ARRAY_OFFSET, field.length, hash);
      }
      return XXH64.hashUnsafeBytes(
          label, Platform.FLOAT_ARRAY_OFFSET, Float.BYTES * label.length, hash);
    }
  }

  private record Copies(Example example, long count) implements Serializable {
    double weight() {
      return (double) count * example.weight;
    }
  }

  private final int capacity;
  private final TreeMap<Long, Copies> rows = new TreeMap<>();
  private long bytes;

  /** The least hash that was dropped. */
  private long ceiling = Long.MAX_VALUE;

  private LabelledSample(int capacity) {
    this.capacity = capacity;
  }

  /** Samples up to {@code capacity} rows in one job. Those of weight 0 are left out. */
  public static LabelledSample of(
      Dataset<?> data,
      List<ColumnReader> inputs,
      RaggedInputs ragged,
      LabelledReader labels,
      int capacity,
      long seed) {
    List<ColumnReader> all = new ArrayList<>(inputs);
    all.addAll(List.of(labels.label(), labels.weight()));
    return new Sampling(inputs, ragged, labels, capacity, seed)
        .over(ColumnReader.rows(data, all), LabelledSample.class);
  }

  /** Returns the number of distinct rows. */
  public int size() {
    return rows.size();
  }

  /**
   * Returns {@code count} rows, among which each occurs in proportion to its weight and its copies
   * (systematic resampling). An empty sample gives none.
   */
  public List<Example> draw(int count) {
    double step = rows.values().stream().mapToDouble(Copies::weight).sum() / count;
    List<Example> drawn = new ArrayList<>();
    double passed = 0;
    for (Copies row : rows.values()) {
      passed += row.weight();
      while (drawn.size() < count && (drawn.size() + 0.5) * step < passed) {
        drawn.add(row.example);
      }
    }
    return drawn;
  }

  private void keep(long hash, Copies row) {
    if (hash >= ceiling) {
      return;
    }
    bytes += rows.containsKey(hash) ? 0 : row.example.bytes();
    rows.merge(hash, row, (known, more) -> new Copies(known.example, known.count + more.count));
    while (rows.size() > capacity || (bytes > MAX_BYTES && rows.size() > 1)) {
      dropLast();
    }
  }

  private void dropLast() {
    Map.Entry<Long, Copies> last = rows.pollLastEntry();
    bytes -= last.getValue().example.bytes();
    ceiling = Math.min(ceiling, last.getKey());
  }

  private record Sampling(
      List<ColumnReader> inputs,
      RaggedInputs ragged,
      LabelledReader labels,
      int capacity,
      long seed)
      implements RowFold<LabelledSample> {
    @Override
    public LabelledSample ofPartition(Iterator<InternalRow> rows) {
      var sample = new LabelledSample(capacity);
      var reader = new RowReader(inputs, ragged);
      while (rows.hasNext()) {
        InternalRow row = rows.next();
        try {
          var example =
              new Example(
                  reader.read(row).toFields(),
                  labels.label(row, inputs.size()),
                  labels.weight(row, inputs.size() + 1));
          if (example.weight > 0) {
            sample.keep(example.hash(seed), new Copies(example, 1));
          }
        } catch (BadInputException e) {
          if (!labels.skip()) {
            throw e;
          }
        }
      }
      return sample;
    }

    @Override
    public LabelledSample merge(LabelledSample first, LabelledSample second) {
      first.ceiling = Math.min(first.ceiling, second.ceiling);
      while (!first.rows.isEmpty() && first.rows.lastKey() >= first.ceiling) {
        first.dropLast();
      }
      second.rows.forEach(first::keep);
      return first;
    }
  }
}
