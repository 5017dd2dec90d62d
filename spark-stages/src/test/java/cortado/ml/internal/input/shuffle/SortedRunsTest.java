package cortado.ml.internal.input.shuffle;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.LongToIntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import scala.Tuple2;

class SortedRunsTest {
  @ParameterizedTest
  @CsvSource({
    // rows, their different keys, map tasks, partitions
    "0, 1, 1, 1",
    "1, 1, 3, 2",
    "5000, 7, 3, 2",
    "9000, 9000000, 4, 3",
    "140000, 50000, 1, 1"
  })
  void everyRowArrivesOnceInItsPartitionAndInOrder(int rows, int keys, int tasks, int partitions) {
    var random = new SplittableRandom(1);
    long[] keyOf =
        random.ints(rows, 0, keys).mapToLong(i -> new SplittableRandom(i).nextLong()).toArray();
    LongToIntFunction route = key -> Math.floorMod(key, partitions);
    List<Tuple2<Long, byte[]>> blocks = new ArrayList<>();
    for (int task = 0; task < tasks; task++) {
      SortedRuns.blocks(
              IntStream.range(rows * task / tasks, rows * (task + 1) / tasks)
                  .mapToObj(
                      i -> new KeyedRow(keyOf[i], ByteBuffer.allocate(4 + i % 5).putInt(0, i)))
                  .iterator(),
              partitions,
              route)
          .forEachRemaining(blocks::add);
    }
    blocks.sort(Comparator.comparing(Tuple2::_1));
    for (int i = 0; i < partitions; i++) {
      int partition = i;
      List<KeyedRow> got = new ArrayList<>();
      SortedRuns.merged(
              blocks.stream().filter(block -> route.applyAsInt(block._1()) == partition).iterator())
          .forEachRemaining(got::add);
      int[] numbers = got.stream().mapToInt(row -> row.bytes().getInt(0)).toArray();
      assertThat(got.stream().mapToLong(KeyedRow::key).toArray())
          .isSorted()
          .isEqualTo(IntStream.of(numbers).mapToLong(row -> keyOf[row]).toArray());
      assertThat(got.stream().mapToInt(row -> row.bytes().remaining()).toArray())
          .isEqualTo(IntStream.of(numbers).map(row -> 4 + row % 5).toArray());
      assertThat(IntStream.of(numbers).sorted().toArray())
          .isEqualTo(
              IntStream.range(0, rows)
                  .filter(row -> route.applyAsInt(keyOf[row]) == partition)
                  .toArray());
    }
  }
}
