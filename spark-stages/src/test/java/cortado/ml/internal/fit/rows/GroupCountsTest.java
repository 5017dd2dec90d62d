package cortado.ml.internal.fit.rows;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.ml.internal.input.shuffle.KeyedRow;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class GroupCountsTest {
  private final GroupCounts.Counting counting = new GroupCounts.Counting();
  private final List<KeyedRow> rows = new ArrayList<>();

  @Test
  void partsAddUpAndOnlyGroupsThatAreLargeAmongAllRowsStayLarge() {
    add(0, 1, 30);
    add(5, 1, 3);
    add(5, 2, 6);
    GroupCounts first = count();
    assertThat(first.large).isEqualTo(Map.of(0L, 30L));
    add(7, 2, 1500);
    add(8, 3, 9);
    GroupCounts all = counting.merge(first, count());

    assertThat(List.of(all.rows, all.groups, all.mixedRows, all.divisor))
        .containsExactly(1548L, 4L, 9L, 3L);
    assertThat(all.large).isEqualTo(Map.of(7L, 1500L));
    assertThat(all.rowsByClass).isEqualTo(Map.of(1, 33L, 2, 1506L, 3, 9L));
    assertThat(all.groupsByClass).isEqualTo(Map.of(1, 2L, 2, 2L, 3, 1L));
  }

  @Test
  void aGroupWithVeryManyLabelsStillShowsThatEachIsThereTwice() {
    for (int i = 0; i < 6000; i++) {
      add(1, 2999 - i % 3000, 1);
    }
    assertThat(count().divisor).isEqualTo(2);
  }

  private void add(long key, int label, int copies) {
    for (int i = 0; i < copies; i++) {
      rows.add(new KeyedRow(key, ByteBuffer.allocate(12).putLong(label).putInt(label).flip()));
    }
  }

  private GroupCounts count() {
    GroupCounts counts = counting.ofPartition(rows.iterator());
    rows.clear();
    return counts;
  }
}
