package cortado.ml.internal.scoring;

import static java.util.Objects.requireNonNull;

import cortado.runtime.data.Batch;
import cortado.runtime.exec.Scorer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import org.apache.commons.lang3.concurrent.BasicThreadFactory;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskKilledException;

/**
 * Computes a task's batches while the task reads the next. Reading cannot move instead, since
 * Spark's iterators belong to the task's own thread.
 */
final class ScoringThread implements AutoCloseable {
  private final TaskContext task = TaskContext.get();
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(
          new BasicThreadFactory.Builder().namingPattern("cortado-score").daemon(true).build());
  private volatile boolean closed;

  /** Starts to score, and returns what waits for the outputs. It closes the scorer. */
  Supplier<List<double[][]>> start(Scorer scorer, Batch batch, int groupRows) {
    var outputs =
        CompletableFuture.supplyAsync(
            () -> {
              try (scorer) {
                return scorer.score(batch, groupRows, this::stopIfUnwanted);
              }
            },
            thread);
    return () -> {
      try {
        return outputs.join();
      } catch (CompletionException e) {
        throw ExceptionUtils.asRuntimeException(requireNonNull(e.getCause()));
      }
    };
  }

  private void stopIfUnwanted() {
    if (closed || task.isInterrupted()) {
      throw new TaskKilledException("the scores are no longer wanted");
    }
  }

  /** Waits for the group in hand, which reads a batch that is about to be freed. */
  @Override
  public void close() {
    closed = true;
    CompletableFuture.runAsync(() -> {}, thread).join();
    thread.shutdown();
  }
}
