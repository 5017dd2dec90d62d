package cortado.ml.internal.distributed.journal;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ScheduleTest {
  @Test
  void everyScheduleTakesEachRowOnceAnEpoch() {
    for (int rows : new int[] {1, 3, 33, 64, 100}) {
      for (int batch : new int[] {1, 8, 100}) {
        for (int workers : new int[] {1, 2, 7}) {
          var schedule =
              new Schedule(rows, batch, workers, 1, 2 * Schedule.batchesPerEpoch(rows, batch));
          int[] taken = new int[workers];
          for (long step = schedule.batchesPerEpoch(); step < schedule.batches(); step++) {
            int total = 0;
            for (int worker = 0; worker < workers; worker++) {
              assertThat(schedule.before(step, worker)).isEqualTo(taken[worker]);
              assertThat(schedule.rowsOf(step, worker))
                  .isLessThanOrEqualTo(schedule.largestShare());
              taken[worker] += schedule.rowsOf(step, worker);
              total += schedule.rowsOf(step, worker);
            }
            assertThat(total).isEqualTo(schedule.rowsOf(step));
          }
          assertThat(taken)
              .isEqualTo(IntStream.range(0, workers).map(schedule::shardRows).toArray());
          assertThat(IntStream.of(taken).sum()).isEqualTo(rows);
        }
      }
    }
  }

  @Test
  void aRoundEndsWithTheStepThatEndsAnEpoch() {
    // Epochs of 7 batches, in steps of 2.
    var schedule = new Schedule(7, 1, 1, 2, 21);
    assertThat(Stream.iterate(0L, done -> schedule.roundEnd(done, 3)).limit(6))
        .containsExactly(0L, 6L, 8L, 14L, 20L, 21L);
    assertThat(IntStream.rangeClosed(1, 21).filter(schedule::endsStep).filter(schedule::endsEpoch))
        .containsExactly(8, 14, 21);
  }
}
