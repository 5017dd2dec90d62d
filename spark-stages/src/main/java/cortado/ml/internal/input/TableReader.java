package cortado.ml.internal.input;

import cortado.runtime.BadInputException;
import cortado.runtime.data.CalendarParts;
import cortado.runtime.data.ColumnEncoding;
import cortado.runtime.data.ColumnEncoding.Kind;
import cortado.runtime.data.Field;
import cortado.runtime.data.RowBuffer;
import cortado.runtime.data.TableEncoding;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.hash.Murmur3_x86_32;
import org.apache.spark.util.LongAccumulator;
import org.jspecify.annotations.Nullable;

/** Reads one of a net's inputs from the raw columns that a {@link TableEncoding} gives it. */
public abstract class TableReader extends ColumnReader {
  private static final long serialVersionUID = 1;

  final RawColumns raw;

  private TableReader(StructType schema, List<ColumnEncoding> columns, Field field) {
    super(columns.get(0).name(), field);
    RawColumns.require(schema, new TableEncoding(columns));
    raw = new RawColumns(schema, new TableEncoding(columns).names());
  }

  /**
   * Returns the reader of an input.
   *
   * @param centring for {@link TableEncoding#NUMBERS}
   * @param unseen gives what counts a column's unknown values, if anything does
   */
  public static ColumnReader of(
      StructType schema,
      TableEncoding table,
      Field field,
      Centring centring,
      Function<String, @Nullable LongAccumulator> unseen) {
    List<ColumnEncoding> columns = table.of(field.name());
    if (columns.isEmpty()) {
      throw new BadInputException(
          "the net has an input \"%s\"; expected only %s, which featuresCols feed"
              .formatted(field.name(), table.inputs().keySet()));
    }
    return switch (columns.get(0).kind()) {
      case NUMBER, TIME, VECTOR -> new Numbers(schema, columns, field, centring);
      case CATEGORY, LIST -> new Indices(schema, columns, field, unseen);
      case SPARSE -> new Pairs(schema, columns, field);
    };
  }

  @Override
  public Column column() {
    return raw.struct();
  }

  @Override
  public void read(InternalRow row, int ordinal, FloatBuffer into) {
    float[] values = floats(raw.cells(row, ordinal));
    into.put(0, values);
  }

  @Override
  void encode(InternalRow row, int ordinal, RowBuffer into, @Nullable FloatBuffer floats) {
    if (!field().isRagged()) {
      super.encode(row, ordinal, into, floats);
      return;
    }
    float[] values = floats(raw.cells(row, ordinal));
    ByteBuffer room = into.next(values.length);
    for (int i = 0; i < values.length; i++) {
      field().put(room, i, values[i]);
    }
  }

  abstract float[] floats(InternalRow cells);

  private static final class Numbers extends TableReader {
    private static final long serialVersionUID = 1;

    // Arrays are sent with a task much faster than an object for each column.
    private final Kind[] kinds;
    private final int[] sizes;
    private final BitSet flagged = new BitSet();
    private final double[] fills;
    private final double[] offsets;

    Numbers(StructType schema, List<ColumnEncoding> columns, Field field, Centring centring) {
      super(schema, columns, field);
      kinds = columns.stream().map(ColumnEncoding::kind).toArray(Kind[]::new);
      sizes =
          columns.stream().mapToInt(column -> column.size() - (column.flagged() ? 1 : 0)).toArray();
      IntStream.range(0, sizes.length).filter(i -> columns.get(i).flagged()).forEach(flagged::set);
      fills =
          Arrays.copyOf(
              centring.fills().stream().mapToDouble(fill -> fill).toArray(), field.width());
      offsets =
          Arrays.copyOf(
              centring.offsets().stream().mapToDouble(offset -> offset).toArray(), field.width());
    }

    @Override
    float[] floats(InternalRow cells) {
      double[] values = unfilled(cells);
      float[] floats = new float[values.length];
      for (int i = 0; i < values.length; i++) {
        floats[i] = (float) ((Double.isNaN(values[i]) ? fills[i] : values[i]) - offsets[i]) + 0f;
      }
      return floats;
    }

    @Override
    double[] doubles(InternalRow row, int ordinal) {
      return unfilled(raw.cells(row, ordinal));
    }

    @Override
    public double[] checkedDoubles(InternalRow row, int ordinal) {
      return doubles(row, ordinal);
    }

    private double[] unfilled(InternalRow cells) {
      double[] values = new double[field().width()];
      for (int i = 0, at = 0; i < kinds.length; i++) {
        int end = at + sizes[i];
        switch (kinds[i]) {
          case TIME -> CalendarParts.write(raw.get(i).number(cells), values, at);
          case VECTOR -> vector(sizes[i], raw.get(i), cells, values, at);
          default -> values[at] = raw.get(i).number(cells);
        }
        boolean missing = false;
        for (; at < end; at++) {
          missing |= Double.isNaN(values[at]);
          if (Float.isInfinite((float) values[at])) {
            throw new BadInputException(
                "column \"%s\" has %s; expected a finite number that fits a 32-bit float, NaN or null"
                    .formatted(raw.get(i).field().name(), values[at]));
          }
        }
        if (flagged.get(i)) {
          values[at++] = missing ? 1 : 0;
        }
      }
      return values;
    }

    private static void vector(int width, RawColumn raw, InternalRow cells, double[] into, int at) {
      if (raw.isNull(cells)) {
        Arrays.fill(into, at, at + width, Double.NaN);
        return;
      }
      double[] values = raw.numbers(cells);
      if (values.length != width) {
        throw new BadInputException(
            "column \"%s\" has a row of length %d; expected %d"
                .formatted(raw.field().name(), values.length, width));
      }
      System.arraycopy(values, 0, into, at, values.length);
    }
  }

  private static final class Indices extends TableReader {
    private static final long serialVersionUID = 1;

    /** {@code first} is the index of the column's nulls, and {@code known} its number of values. */
    private record Lookup(
        Vocabulary vocabulary, int first, int known, int buckets, @Nullable LongAccumulator unseen)
        implements Serializable {
      int indexOf(String text) {
        int number = vocabulary.numberOfAnySpelling(text);
        if (number == 0 && unseen != null) {
          unseen.add(1);
        }
        if (number > 0 || buckets == 0 || text.isEmpty()) {
          return first + number;
        }
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        int hash =
            Murmur3_x86_32.hashUnsafeBytes2(bytes, Platform.BYTE_ARRAY_OFFSET, bytes.length, 0);
        return first + 1 + known + Integer.remainderUnsigned(hash, buckets);
      }
    }

    private final List<Lookup> lookups = new ArrayList<>();
    private final Kind kind;

    Indices(
        StructType schema,
        List<ColumnEncoding> columns,
        Field field,
        Function<String, @Nullable LongAccumulator> unseen) {
      super(schema, columns, field);
      kind = columns.get(0).kind();
      int first = 0;
      for (ColumnEncoding column : columns) {
        lookups.add(
            new Lookup(
                new Vocabulary(column.values()),
                first,
                column.values().size(),
                column.buckets(),
                unseen.apply(column.name())));
        first += column.indices();
      }
    }

    @Override
    float[] floats(InternalRow cells) {
      List<String> ids = kind == Kind.LIST ? raw.get(0).texts(cells, kind) : null;
      float[] indices = new float[ids == null ? lookups.size() : ids.size()];
      for (int i = 0; i < indices.length; i++) {
        indices[i] =
            (float)
                (ids == null
                    ? lookups.get(i).indexOf(raw.get(i).texts(cells, kind).get(0))
                    : lookups.get(0).indexOf(ids.get(i)));
      }
      return indices;
    }
  }

  private static final class Pairs extends TableReader {
    private static final long serialVersionUID = 1;

    /** Null for a column of Spark's null type. */
    private final @Nullable NumberReader vectors;

    Pairs(StructType schema, List<ColumnEncoding> columns, Field field) {
      super(schema, columns, field);
      vectors =
          raw.get(0).field().dataType() instanceof NullType
              ? null
              : raw.get(0).vectors(columns.get(0).width());
    }

    @Override
    float[] floats(InternalRow cells) {
      return vectors == null || raw.get(0).isNull(cells)
          ? new float[0]
          : vectors.pairs(cells, raw.get(0).ordinal());
    }
  }
}
