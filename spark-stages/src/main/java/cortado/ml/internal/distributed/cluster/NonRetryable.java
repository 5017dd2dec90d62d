package cortado.ml.internal.distributed.cluster;

import cortado.ml.internal.catalyst.TaskFailures;
import cortado.ml.internal.input.shuffle.RowPartitioner;
import cortado.runtime.BadInputException;
import cortado.runtime.exec.ExecutorRuntime;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.commons.lang3.function.FailableFunction;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;

/**
 * Ends a fit at the first failure that neither Spark's retries nor a restart could cure. Failures
 * are known by their text, which is all that Spark keeps of some, and all that tells one {@code
 * IOException} from another.
 */
public final class NonRetryable {
  /** ENOSPC and EDQUOT, as glibc, macOS and Windows word them. */
  private static final List<String> FULL_DISK =
      List.of(
          "No space left on device",
          "Disk quota exceeded",
          "Disc quota exceeded",
          "not enough space on the disk");

  private static final String LARGE_RESULT = "is bigger than spark.driver.maxResultSize";

  private final SparkContext context;
  private final AtomicReference<@Nullable BadInputException> first = new AtomicReference<>();
  private final TaskFailures failures;

  private NonRetryable(SparkContext context) {
    this.context = context;
    failures = TaskFailures.watch(context, this::examine);
  }

  /** Runs work, and ends it with the cause if one of its Spark jobs fails in such a way. */
  public static <T, E extends Exception> T guard(
      SparkContext context, FailableFunction<NonRetryable, T, E> work) throws E {
    var guard = new NonRetryable(context);
    try (guard.failures) {
      return work.apply(guard);
    } catch (Exception e) { // Scala throws its own without declaring them.
      guard.check(e);
      throw e;
    }
  }

  /** A speculative copy's failure is no harm while its original runs. */
  private void examine(TaskFailures.Failed failed) {
    if (!failed.task().speculative()) {
      String where = " on executor " + failed.task().executorId() + " at " + failed.task().host();
      Throwable cause = new SparkJob.Failure(failed.reason(), failed.exception());
      refusal(failed.reason(), where)
          .filter(why -> first.compareAndSet(null, new BadInputException(why, cause)))
          .ifPresent(why -> failures.cancelJobs("because " + why));
    }
  }

  /** Throws the real cause if a failure is of that kind, or follows from one that was. */
  public void check(Exception failure) {
    BadInputException earlier = first.get();
    if (earlier != null) {
      throw earlier;
    }
    if (ExecutorRuntime.isForUsers(failure)) {
      return;
    }
    for (Throwable cause : ExceptionUtils.getThrowableList(failure)) {
      // The executor of local mode is the driver, which nothing replaces.
      if (context.isLocal() && ExecutorRuntime.isDeviceLoss(cause)) {
        throw new IllegalStateException(cause.getMessage(), cause);
      }
      Optional<String> why = refusal(String.valueOf(cause.getMessage()), "");
      if (why.isPresent()) {
        throw new BadInputException(why.get(), failure);
      }
    }
  }

  private static Optional<String> refusal(String trace, String where) {
    for (String line : trace.lines().toList()) {
      String cause = line.replaceFirst("^.*?(\\w+\\.)+\\w+Exception: ", "").strip();
      if (FULL_DISK.stream().anyMatch(line::contains)) {
        return Optional.of(
            "a disk is full%s: %s. A fit keeps several copies of its rows in spark.local.dir"
                .formatted(where, cause));
      }
      if (line.contains(LARGE_RESULT)) {
        return Optional.of(cause + "; raise that setting");
      }
      if (line.contains(RowPartitioner.CHANGED)) {
        return Optional.of(cause);
      }
    }
    return Optional.empty();
  }
}
