package cortado.ml.internal.input.statistics;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.RawColumn;
import cortado.ml.internal.input.RawColumns;
import cortado.runtime.BadInputException;
import cortado.runtime.data.ColumnEncoding.Kind;
import java.io.Serializable;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StringType;
import org.jspecify.annotations.Nullable;

/**
 * Which columns have empty cells, which texts are numbers, and how wide and full the Vectors are.
 */
final class CellCounts implements Serializable {
  private static final long serialVersionUID = 1;

  /** Rows of yet other widths are left out, so that ragged data cannot fill the memory. */
  private static final int MAX_WIDTHS = 8;

  /**
   * A column's Vectors of one width. Their values are counted if they are wide enough to be sparse.
   */
  record Vectors(int width, long rows, @Nullable SparseCounts counts) implements Serializable {
    Vectors plus(Vectors other) {
      if (counts != null && other.counts != null) {
        counts.add(other.counts);
      }
      return new Vectors(width, rows + other.rows, counts);
    }
  }

  private final BitSet missing = new BitSet();
  private final BitSet words = new BitSet();
  private final BitSet fractions = new BitSet();
  private final Map<Integer, Map<Integer, Vectors>> vectors = new HashMap<>();

  /** Counts in one job. {@code kinds} has an entry for each column. */
  static CellCounts of(Dataset<?> data, RawColumns raw, List<Kind> kinds) {
    return new Counting(raw, kinds)
        .over(SparkInternals.rows(data.select(raw.struct())), CellCounts.class);
  }

  boolean hasEmptyCells(int column) {
    return missing.get(column);
  }

  /** Whether a column's texts are all numbers or blank, and not all whole, as ids and codes are. */
  boolean hasDecimalTexts(int column) {
    return fractions.get(column) && !words.get(column);
  }

  /** Returns a column's Vectors of the commonest width, unless all are null or empty. */
  Optional<Vectors> vectors(int column) {
    return vectors.getOrDefault(column, Map.of()).values().stream()
        .max(Comparator.comparingLong(Vectors::rows).thenComparingInt(Vectors::width));
  }

  private void addText(int index, RawColumn column, InternalRow cells) {
    if (!RawColumn.isNumber(cells.getString(column.ordinal()))) {
      words.set(index);
      return;
    }
    double number = column.number(cells);
    if (Double.isNaN(number)) {
      missing.set(index);
    } else if (number != Math.rint(number)) {
      fractions.set(index);
    }
  }

  private void addVector(int index, RawColumn column, InternalRow cells) {
    int width = column.vectors(1).widthOf(cells, column.ordinal());
    Map<Integer, Vectors> widths = vectors.computeIfAbsent(index, unused -> new HashMap<>());
    if (width == 0 || (widths.size() >= MAX_WIDTHS && !widths.containsKey(width))) {
      return;
    }
    Vectors same =
        widths.computeIfAbsent(
            width,
            unused ->
                new Vectors(
                    width, 0, width < SparseCounts.MIN_WIDTH ? null : new SparseCounts(width)));
    widths.put(width, new Vectors(width, same.rows + 1, same.counts));
    if (same.counts != null) {
      try {
        same.counts.add(column.vectors(width).pairs(cells, column.ordinal()));
        return;
      } catch (BadInputException e) {
        // It may have NaN, which a dense Vector can take. Any other fault is named when it is read.
      }
    }
    if (Arrays.stream(column.numbers(cells)).anyMatch(Double::isNaN)) {
      missing.set(index);
    }
  }

  private record Counting(RawColumns raw, List<Kind> kinds) implements RowFold<CellCounts> {
    @Override
    public CellCounts ofPartition(Iterator<InternalRow> rows) {
      var counts = new CellCounts();
      while (rows.hasNext()) {
        InternalRow row = rows.next();
        if (row.isNullAt(0)) {
          continue;
        }
        InternalRow cells = raw.cells(row, 0);
        for (int i = 0; i < kinds.size(); i++) {
          RawColumn column = raw.get(i);
          if (column.isNull(cells)
              || (kinds.get(i) == Kind.NUMBER && Double.isNaN(column.number(cells)))) {
            counts.missing.set(i);
          } else if (kinds.get(i) == Kind.VECTOR) {
            counts.addVector(i, column, cells);
          } else if (column.field().dataType() instanceof StringType && !counts.words.get(i)) {
            counts.addText(i, column, cells);
          }
        }
      }
      return counts;
    }

    @Override
    public CellCounts merge(CellCounts first, CellCounts second) {
      first.missing.or(second.missing);
      first.words.or(second.words);
      first.fractions.or(second.fractions);
      second.vectors.forEach(
          (column, widths) ->
              widths.forEach(
                  (width, same) ->
                      first
                          .vectors
                          .computeIfAbsent(column, unused -> new HashMap<>())
                          .merge(width, same, Vectors::plus)));
      return first;
    }
  }
}
