package cortado.checks.support;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Starts work on other threads, and waits for what happens there. */
public final class Background {
  private Background() {}

  public static <T> CompletableFuture<T> start(Supplier<T> work) {
    return CompletableFuture.supplyAsync(work, task -> new Thread(task).start());
  }

  /**
   * Repeats a check of something that Spark finishes in the background, for up to half a minute.
   */
  public static void eventually(Runnable check) {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(30);
    await(() -> System.nanoTime() - deadline > 0 || catchThrowable(check::run) == null);
    check.run();
  }

  /** The test's own time limit ends a wait that is in vain. */
  public static void await(BooleanSupplier condition) {
    while (!condition.getAsBoolean()) {
      assertThat(Thread.currentThread().isInterrupted()).as("out of time").isFalse();
      LockSupport.parkNanos(10_000_000);
    }
  }
}
