package cortado.ml.internal.catalyst;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

/** A sample is a second, and the timeout is 30. */
class ProgressRuleTest {
  private static final int DAY = 86_400;

  private final ProgressRule rule = new ProgressRule(Duration.ofSeconds(1), Duration.ofSeconds(30));
  private long steps;
  private long work;
  private long thread;
  private long process;

  @Test
  void aTaskThatSleepsOrPollsMakesNone() {
    assertThat(secondsOfProgress(60, 0, 0)).isZero();
    assertThat(secondsOfProgress(60, 0.002, 0.02)).isZero();
  }

  @Test
  void aFirstStepMayComputeForAnyTime() {
    work = 1000;
    assertThat(secondsOfProgress(DAY, 1, 1)).isEqualTo(DAY);
  }

  @Test
  void aStarvedThreadAndOneThatWaitsForItsHelpersGetOn() {
    assertThat(secondsOfProgress(60, 0.02, 0.02)).isEqualTo(60);
    assertThat(secondsOfProgress(60, 0, 1)).isEqualTo(60);
  }

  @Test
  void bytesThatTrickleNeedNoCpuTime() {
    steps++;
    for (int second = 0; second < DAY; second++) {
      work++;
      assertThat(secondsOfProgress(1, 0, 0)).isOne();
    }
  }

  @Test
  void anEndlessLoopAfterQuickStepsGetsTenTimeouts() {
    steps++;
    assertThat(secondsOfProgress(DAY, 1, 1)).isEqualTo(1 + 300);
  }

  @Test
  void slowStepsEarnAHundredTimesTheLongest() {
    assertThat(secondsOfProgress(599, 1, 1)).isEqualTo(599);
    steps++;
    assertThat(secondsOfProgress(DAY, 1, 1)).isEqualTo(1 + 60_000);
  }

  private int secondsOfProgress(int seconds, double threadCores, double processCores) {
    int count = 0;
    for (int i = 0; i < seconds; i++) {
      thread += (long) (1e9 * threadCores);
      process += (long) (1e9 * processCores);
      count += rule.seesProgress(new ProgressRule.Sample(steps, work, thread, process)) ? 1 : 0;
    }
    return count;
  }
}
