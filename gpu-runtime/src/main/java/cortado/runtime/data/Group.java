package cortado.runtime.data;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Rows of a batch that are computed together.
 *
 * @param size how many rows the net gets; any beyond {@code rows} repeat the first, or have no
 *     tokens in a packed input
 * @param lengths what the program is planned for in each ragged input
 */
@SuppressWarnings("ArrayRecordComponent") // It is never compared.
public record Group(int[] rows, int size, List<Integer> lengths) {
  /** A group for scoring has about this many positions, at most, unless one row is longer. */
  private static final int MAX_POSITIONS = 4096;

  /** Returns as few groups as can be, with no row twice. */
  public static List<Group> forTraining(Batch batch, RaggedInputs ragged, GroupLimit limit) {
    if (!ragged.needsGroups()) {
      return limit.parts(batch, ragged).stream()
          .map(rows -> of(batch, ragged, rows, rows.length))
          .toList();
    }
    return ragged.pads() || batch.rows() == 0
        ? List.of(of(batch, ragged, IntStream.range(0, batch.rows()).toArray(), batch.rows()))
        : byLength(batch, ragged).stream()
            .map(rows -> of(batch, ragged, rows, rows.length))
            .toList();
  }

  /**
   * Returns groups of up to {@code most} rows, in few shapes so that programs are used again.
   *
   * @param repeats whether a row may be computed twice to fill a group; a loss would count it twice
   */
  public static List<Group> forScoring(
      Batch batch, RaggedInputs ragged, GroupLimit limit, int most, boolean repeats) {
    if (!ragged.needsGroups()) {
      boolean fills = repeats && !ragged.isEmpty() && !limit.equals(GroupLimit.NONE);
      return limit.parts(batch, ragged).stream()
          .map(
              rows ->
                  of(
                      batch,
                      ragged,
                      rows,
                      fills && rows.length > 1
                          ? 2 * Integer.highestOneBit(rows.length - 1)
                          : rows.length))
          .toList();
    }
    List<Group> groups = new ArrayList<>();
    List<int[]> runs =
        ragged.pads() ? List.of(longestFirst(batch, ragged)) : byLength(batch, ragged);
    for (int[] run : runs) {
      for (int from = 0, count; from < run.length; from += count) {
        int length = Collections.max(ragged.planned(lengths(batch, ragged, run[from])));
        int room = Math.min(most, Integer.highestOneBit(Math.max(MAX_POSITIONS / length, 1)));
        int similar = 1;
        while (similar < room
            && from + similar < run.length
            && isSimilar(batch, ragged, run[from + similar], length)) {
          similar++;
        }
        // Shorter rows fill the spare places before any row is repeated.
        int size = Math.min(roundUp(similar), room);
        count = Math.min(size, run.length - from);
        int[] rows = IntStream.range(from, from + count).map(i -> run[i]).toArray();
        groups.add(of(batch, ragged, rows, repeats ? size : count));
      }
    }
    return groups;
  }

  /** Returns the row of the batch that stands at a place. */
  int rowAt(int place) {
    return rows[place < rows.length ? place : 0];
  }

  /** Whether padding a row to {@code length} would less than double the work. */
  private static boolean isSimilar(Batch batch, RaggedInputs ragged, int row, int length) {
    return 2 * RaggedInputs.roundUp(Collections.max(lengths(batch, ragged, row))) > length;
  }

  /** Returns the next of 1, 2, 3, 4, 6, 8, 12, 16 and so on. */
  private static int roundUp(int rows) {
    int step = Math.max(Integer.highestOneBit(rows - 1) / 2, 1);
    return (rows + step - 1) / step * step;
  }

  private static Group of(Batch batch, RaggedInputs ragged, int[] rows, int size) {
    if (ragged.isEmpty() || rows.length == 0) {
      return new Group(rows, size, ragged.lengths(sample -> sample));
    }
    List<Integer> longest =
        ragged.inputs().stream()
            .map(
                input ->
                    IntStream.of(rows)
                        .map(row -> batch.length(input.column(), row))
                        .max()
                        .orElse(0))
            .toList();
    return new Group(rows, size, ragged.planned(longest));
  }

  private static List<int[]> byLength(Batch batch, RaggedInputs ragged) {
    Map<List<Integer>, IntStream.Builder> groups = new LinkedHashMap<>();
    for (int row : longestFirst(batch, ragged)) {
      groups.computeIfAbsent(lengths(batch, ragged, row), unused -> IntStream.builder()).add(row);
    }
    return groups.values().stream().map(rows -> rows.build().toArray()).toList();
  }

  /** The largest program then comes first, so the net's memory seldom has to grow. */
  private static int[] longestFirst(Batch batch, RaggedInputs ragged) {
    int column = ragged.inputs().get(0).column();
    return IntStream.range(0, batch.rows())
        .boxed()
        .sorted(Comparator.comparingInt(row -> -batch.length(column, row)))
        .mapToInt(row -> row)
        .toArray();
  }

  private static List<Integer> lengths(Batch batch, RaggedInputs ragged, int row) {
    return ragged.inputs().stream().map(input -> batch.length(input.column(), row)).toList();
  }
}
