package cortado.ml.internal.fit.rows;

import cortado.ml.internal.input.shuffle.KeyedLabels;
import cortado.ml.internal.input.shuffle.KeyedRow;
import cortado.ml.internal.input.statistics.Fold;
import java.io.Serializable;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.Set;
import java.util.TreeMap;

/** The counts behind {@link Duplicates}, of some whole groups. */
final class GroupCounts implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int LEAST_LARGE_ROWS = 20;
  private static final int MOST_LARGE_GROUPS = 40;

  /** Of a group with more labels, those with the least hashes stand for all. */
  private static final int MOST_LABELS = 1024;

  long rows;
  long groups;
  long mixedRows;

  /** The greatest common divisor of the rows that each group's rarest label has. */
  long divisor;

  /** The rows of the large groups, by their keys. */
  final TreeMap<Long, Long> large = new TreeMap<>();

  final HashMap<Integer, Long> rowsByClass = new HashMap<>();
  final HashMap<Integer, Long> groupsByClass = new HashMap<>();

  /** Takes {@link KeyedLabels} in the order of their keys. */
  record Counting() implements Fold<KeyedRow, GroupCounts> {
    @Override
    public GroupCounts ofPartition(Iterator<KeyedRow> sorted) {
      var counts = new GroupCounts();
      var group = new Group();
      while (sorted.hasNext()) {
        KeyedRow row = sorted.next();
        if (group.key != row.key()) {
          counts.add(group);
          group.start(row.key());
        }
        ByteBuffer cells = row.bytes();
        group.add(cells.getLong());
        while (cells.hasRemaining()) {
          Integer name = cells.getInt();
          counts.rowsByClass.merge(name, 1L, Long::sum);
          if (group.classes.add(name)) {
            counts.groupsByClass.merge(name, 1L, Long::sum);
          }
        }
      }
      counts.add(group);
      counts.dropSmallGroups();
      return counts;
    }

    @Override
    public GroupCounts merge(GroupCounts first, GroupCounts second) {
      first.rows += second.rows;
      first.groups += second.groups;
      first.mixedRows += second.mixedRows;
      first.divideBy(second.divisor);
      first.large.putAll(second.large);
      first.dropSmallGroups();
      second.rowsByClass.forEach((name, count) -> first.rowsByClass.merge(name, count, Long::sum));
      second.groupsByClass.forEach(
          (name, count) -> first.groupsByClass.merge(name, count, Long::sum));
      return first;
    }
  }

  private static final class Group {
    final TreeMap<Long, Long> labels = new TreeMap<>();
    Set<Integer> classes = new HashSet<>();
    long key;
    long rows;

    void start(long next) {
      labels.clear();
      classes = new HashSet<>();
      key = next;
      rows = 0;
    }

    void add(long label) {
      rows++;
      labels.merge(label, 1L, Long::sum);
      if (labels.size() > MOST_LABELS) {
        labels.pollLastEntry();
      }
    }
  }

  private void add(Group group) {
    if (group.rows == 0) {
      return;
    }
    rows += group.rows;
    groups++;
    mixedRows += group.labels.size() > 1 ? group.rows : 0;
    if (divisor != 1) {
      divideBy(group.labels.values().stream().min(Long::compare).orElseThrow());
    }
    if (isLarge(group.rows)) {
      large.put(group.key, group.rows);
      dropSmallGroups();
    }
  }

  private void divideBy(long count) {
    divisor = BigInteger.valueOf(divisor).gcd(BigInteger.valueOf(count)).longValue();
  }

  /** More rows only raise the bar, so a group that is small among these stays small. */
  private void dropSmallGroups() {
    large.values().removeIf(count -> !isLarge(count));
  }

  private boolean isLarge(long count) {
    return count >= Math.max(LEAST_LARGE_ROWS, rows / MOST_LARGE_GROUPS);
  }
}
