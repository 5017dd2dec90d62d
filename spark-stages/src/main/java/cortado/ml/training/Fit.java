package cortado.ml.training;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import cortado.ml.TrainingProgress;
import cortado.ml.internals.ColumnReader;
import cortado.ml.internals.Hardware;
import cortado.ml.internals.Internals;
import cortado.runtime.TrainingTask;
import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.Weights;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.slf4j.LoggerFactory;
import scala.reflect.ClassTag;

/**
 * One run of synchronous training, as plain values that no longer depend on any Param.
 *
 * @param readers one for each of the task's fields, in their order
 */
public record Fit(
    TrainingTask task,
    List<ColumnReader> readers,
    int batchSize,
    Length length,
    Teamwork teamwork) {
  private static final Duration JOB_END_WAIT = Duration.ofSeconds(10);

  /** A fit ends at whichever limit comes first. */
  public record Length(int epochs, long steps) {
    long batches(long perEpoch, int iterSize) {
      return (long) Math.min((double) perEpoch * epochs, (double) steps * iterSize);
    }
  }

  /** The outcome of a fit. */
  public record Result(Weights weights, Tally tally) {}

  /**
   * Trains the flat weights in place. The calling thread serves the workers and calls the listener.
   */
  public Result run(Dataset<?> data, float[] weights, Consumer<TrainingProgress> listener) {
    if (data.isStreaming()) {
      throw new BadInputException("the DataFrame is a stream; expected a batch of rows to fit on");
    }
    SparkContext context = Internals.context(data);
    try {
      int workers = Cluster.workers(context, teamwork.numWorkers());
      if (workers > 1) {
        task.blueprint().requireSplittableBatch();
      }

      Dealer.Shards shards = Dealer.deal(data, readers, workers, task.seed());
      if (shards.count() == 0) {
        throw new BadInputException(
            "the DataFrame has 0 rows; expected at least one, with the columns "
                + readers.stream()
                    .map(reader -> "\"" + reader.name() + "\"")
                    .collect(joining(" and ")));
      }
      int iterSize = task.solver().iterSize();
      var schedule =
          new Schedule(
              shards.count(),
              batchSize,
              workers,
              length.batches(Schedule.batchesPerEpoch(shards.count(), batchSize), iterSize));
      var tally = new Tally(schedule, task.blueprint().report(), iterSize);
      train(
          context,
          shards.rows(),
          task.endingAt(tally.totalSteps()),
          schedule,
          weights,
          report -> {
            tally.add(report);
            if (tally.hasStepped()) {
              listener.accept(tally.progress());
            }
          });
      return new Result(task.result(weights), tally);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("the fit was interrupted");
    }
  }

  private void train(
      SparkContext context,
      JavaRDD<byte[]> shards,
      TrainingTask timed,
      Schedule schedule,
      float[] weights,
      Consumer<float[]> onReport)
      throws InterruptedException {
    String host = context.getConf().get("spark.driver.host");
    try (var aggregator =
        new Aggregator(
            context.getConf().get("spark.driver.bindAddress", host), host, schedule.workers())) {
      var worker =
          new Worker(
              timed,
              schedule,
              Hardware.forTraining(context, teamwork.device(), schedule.workers()),
              aggregator.ticket());
      ClassTag<Boolean> none = ClassTag.apply(Boolean.class);
      // A barrier stage starts all of its tasks together, or none.
      RDD<Boolean> stage =
          schedule.workers() > 1
              ? shards.rdd().barrier().mapPartitions(worker, false, none)
              : shards.rdd().mapPartitions(worker, false, none);
      JavaFutureAction<List<Boolean>> job = stage.toJavaRDD().collectAsync();
      try {
        aggregator.serve(
            weights, task.blueprint().report().size(), onReport, () -> stopIfEnded(job));
        job.get(JOB_END_WAIT.toSeconds(), TimeUnit.SECONDS);
      } catch (IOException lost) {
        throw failure(job, lost);
      } catch (ExecutionException | TimeoutException late) {
        LoggerFactory.getLogger(Fit.class)
            .warn("The fit is complete, but its job did not end cleanly", late);
      } finally {
        job.cancel(true);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(
          "the aggregator cannot listen on the driver: " + e.getMessage(), e);
    }
  }

  private static void stopIfEnded(Future<?> job) {
    try {
      if (Thread.currentThread().isInterrupted()) {
        throw new InterruptedException();
      }
      if (job.isDone()) {
        job.get();
      }
    } catch (ExecutionException e) {
      throw failed(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("the fit was interrupted");
    }
  }

  /** Spark knows better than the socket does why a worker has gone. */
  private static RuntimeException failure(Future<?> job, IOException lost)
      throws InterruptedException {
    try {
      job.get(JOB_END_WAIT.toSeconds(), TimeUnit.SECONDS);
    } catch (ExecutionException e) {
      return failed(e);
    } catch (TimeoutException e) {
      lost.addSuppressed(e);
    }
    return new IllegalStateException("a worker was lost: " + lost.getMessage(), lost);
  }

  private static RuntimeException failed(ExecutionException e) {
    return new IllegalStateException(
        "the training job failed: " + requireNonNullElse(e.getCause(), e).getMessage(), e);
  }
}
