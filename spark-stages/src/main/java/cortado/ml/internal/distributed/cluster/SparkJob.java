package cortado.ml.internal.distributed.cluster;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.runtime.BadInputException;
import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.spark.SimpleFutureAction;
import org.apache.spark.SparkContext;
import org.apache.spark.rdd.RDD;
import org.jspecify.annotations.Nullable;
import scala.concurrent.ExecutionContext;
import scala.jdk.javaapi.CollectionConverters;
import scala.runtime.AbstractFunction1;
import scala.runtime.BoxedUnit;

/** A running Spark job with one result for each partition. Closing cancels what is left of it. */
public final class SparkJob<T> implements AutoCloseable {
  /** A failure that a restart may cure: neither bad input nor a cancellation. */
  public static final class Failure extends RuntimeException {
    private static final long serialVersionUID = 1;

    public Failure(String message, @Nullable Throwable cause) {
      super(message, cause);
    }
  }

  private final Map<Integer, T> results = new TreeMap<>();
  private final CompletableFuture<List<T>> outcome = new CompletableFuture<>();
  private final SimpleFutureAction<BoxedUnit> action;

  public SparkJob(RDD<byte[]> rdd, Class<T> type) {
    this(rdd, type, result -> {});
  }

  /**
   * @param rdd holds one result or {@link TaskError} in each partition, by {@link
   *     SparkInternals#toBytes}
   * @param check sees each result at once, and fails the job by throwing
   */
  public SparkJob(RDD<byte[]> rdd, Class<T> type, Consumer<T> check) {
    SparkContext context = rdd.sparkContext();
    int count = rdd.getNumPartitions();
    action =
        context.submitJob(
            rdd,
            new FirstElement(),
            CollectionConverters.asScala(
                    IntStream.range(0, count).<Object>mapToObj(i -> i).toList())
                .toList(),
            (partition, bytes) -> {
              try {
                Object value = SparkInternals.fromBytes(bytes, Object.class);
                if (value instanceof TaskError error) {
                  throw new BadInputException(error.message());
                }
                T result = type.cast(value);
                check.accept(result);
                results.put((Integer) partition, result);
                if (results.size() == count) {
                  outcome.complete(List.copyOf(results.values()));
                }
              } catch (RuntimeException e) {
                outcome.completeExceptionally(e);
              }
              return BoxedUnit.UNIT;
            },
            () -> BoxedUnit.UNIT);
    action.onComplete(
        end ->
            end.isFailure()
                && outcome.completeExceptionally(translate(context, end.failed().get())),
        ExecutionContext.fromExecutor(Runnable::run));
  }

  /** Fails the job now, whatever attempts Spark has left for its tasks. */
  public void fail(String reason, @Nullable Throwable cause) {
    outcome.completeExceptionally(failure(reason, cause));
  }

  /** The reaction runs on Spark's scheduler thread, so it has to be quick. */
  public void onFailure(Runnable reaction) {
    var unused =
        outcome.exceptionally(
            failure -> {
              reaction.run();
              return List.of();
            });
  }

  /** Returns the results in the order of the partitions. */
  public List<T> await() throws InterruptedException {
    try {
      return outcome.get();
    } catch (ExecutionException e) {
      throw (RuntimeException) requireNonNull(e.getCause());
    }
  }

  /** As {@link #await}, but returns no results if the job is still running after that long. */
  public List<T> await(Duration limit) throws InterruptedException {
    try {
      return outcome.get(limit.toNanos(), TimeUnit.NANOSECONDS);
    } catch (ExecutionException | TimeoutException e) {
      return outcome.isDone() ? await() : List.of();
    }
  }

  private static RuntimeException translate(SparkContext context, Throwable failure) {
    String reason = String.valueOf(failure.getMessage()).strip();
    if (SparkInternals.isCancellation(context, failure)) {
      return new CancellationException("the fit was cancelled: " + reason);
    }
    return failure(reason, failure);
  }

  private static Failure failure(String reason, @Nullable Throwable cause) {
    return new Failure(
        "the training job failed: "
            + reason
                .lines()
                .limit(2)
                .filter(line -> !line.startsWith("\tat "))
                .collect(joining(" ")),
        cause);
  }

  @Override
  public void close() {
    if (!action.isCompleted() && (!outcome.isDone() || outcome.isCompletedExceptionally())) {
      action.cancel();
    }
  }

  private static final class FirstElement
      extends AbstractFunction1<scala.collection.Iterator<byte[]>, byte[]> implements Serializable {
    private static final long serialVersionUID = 1;

    @Override
    public byte[] apply(scala.collection.Iterator<byte[]> partition) {
      return partition.next();
    }
  }
}
