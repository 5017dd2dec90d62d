package cortado.ml.internal.distributed;

import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.ml.internal.catalyst.SerializedBroadcast;
import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.catalyst.StallWatch;
import cortado.ml.internal.catalyst.StoredFloats;
import cortado.ml.internal.catalyst.TaskHomes;
import cortado.ml.internal.catalyst.Watchdog;
import cortado.ml.internal.checkpoint.CheckpointLease;
import cortado.ml.internal.checkpoint.Checkpoints;
import cortado.ml.internal.checkpoint.EarlyStopping;
import cortado.ml.internal.checkpoint.Snapshot;
import cortado.ml.internal.checkpoint.SnapshotStore;
import cortado.ml.internal.distributed.cluster.Cluster;
import cortado.ml.internal.distributed.cluster.NonRetryable;
import cortado.ml.internal.distributed.cluster.SparkJob;
import cortado.ml.internal.distributed.journal.Aggregation;
import cortado.ml.internal.distributed.journal.Assignment;
import cortado.ml.internal.distributed.journal.DistributedConfig;
import cortado.ml.internal.distributed.journal.Journal;
import cortado.ml.internal.distributed.journal.Schedule;
import cortado.ml.internal.distributed.sync.ExchangeChoice;
import cortado.ml.internal.distributed.sync.Sync;
import cortado.ml.internal.distributed.worker.ShardCache;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.shuffle.RowPartitioner;
import cortado.ml.internal.input.shuffle.Shuffles;
import cortado.runtime.BadInputException;
import cortado.runtime.FloatSource;
import cortado.runtime.exec.TrainingTask;
import cortado.runtime.layout.StateLayout;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.commons.collections4.IteratorUtils;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.broadcast.Broadcast;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The driver's part of one fit, from the rows to the result, through any restarts. */
final class Coordinator {
  private static final Logger LOG = LoggerFactory.getLogger(Coordinator.class);

  private final Fit fit;
  private final DistributedConfig config;
  private final SparkContext context;
  private final ProgressRelay relay;
  private final Cluster cluster;
  private final List<String> notes = new CopyOnWriteArrayList<>();

  Coordinator(Fit fit, SparkContext context, ProgressRelay relay) {
    this.fit = fit;
    this.context = context;
    this.relay = relay;
    config = fit.config();
    cluster = new Cluster(context, config.device());
  }

  Fit.Result run(FloatSource weights) throws InterruptedException {
    return NonRetryable.guard(context, nonRetryable -> run(weights, nonRetryable));
  }

  private Fit.Result run(FloatSource weights, NonRetryable nonRetryable)
      throws InterruptedException {

    int available =
        Math.min(cluster.workers(config.numWorkers()), fit.mostWorkers(cluster.isElastic()));
    if (available > 1) {
      fit.task().blueprint().requireSplittableBatch();
    }
    boolean rounds = aggregationOf(available).equals(DistributedConfig.ROUNDS);
    if (rounds) {
      Rounds.requireRoomFor(fit.task(), context);
    }
    HeapCheck.require(
        fit.task(), rounds, context.isLocal() ? available : 0, Runtime.getRuntime().maxMemory());
    StateLayout layout = fit.task().blueprint().state();
    Duration timeout = Duration.ofSeconds(config.workerTimeoutSeconds());
    try (var lease = new CheckpointLease(config.checkpointDir());
        var watchdog = Watchdog.start(context, timeout, this::note);
        var store = new SnapshotStore(rounds ? null : context);
        var shuffles = new Shuffles(context)) {
      context.setJobDescription("Cortado: check, mix and count the training rows");
      var partitioner =
          new RowPartitioner(shuffles, "the DataFrame", fit.rows(), available, fit.task().seed());
      Fit.Held held = fit.held();
      RowPartitioner heldPartitioner =
          held == null
              ? null
              : new RowPartitioner(
                  shuffles, "the validation set", held.rows(), available, fit.task().seed());
      RowPartitioner.Census heldCensus =
          heldPartitioner == null ? RowPartitioner.Census.NONE : heldPartitioner.census();
      Checkpoints checkpoints =
          Checkpoints.in(
              lease,
              HadoopStorage.settings(fit.rows().data().sparkSession()),
              () ->
                  fit.identity(
                      partitioner.census(),
                      heldCensus,
                      weights,
                      aggregationOf(config.numWorkers())),
              layout,
              this::note);
      Snapshot start = checkpoints.resumeOr(Snapshot.first(fit.task(), weights, available), store);
      Schedule schedule = fit.schedule(partitioner.census().rows(), start.workers());
      var journal =
          new Journal(
              schedule,
              fit.task().blueprint().report(),
              start,
              checkpoints,
              store,
              relay::announce);
      start = null; // Or the first state would stay in memory beside the latest.
      if (schedule.workers() > available && !journal.isFinished()) {
        requireRoomToResume(schedule.workers());
      }
      JavaRDD<ByteBuffer> shards = partitioner.deal(schedule.workers());
      if (heldPartitioner != null) {
        shards =
            heldPartitioner
                .deal(schedule.workers())
                .zipPartitions(
                    shards, (first, second) -> IteratorUtils.chainedIterator(first, second));
      }
      // Each executor fetches the frozen weights once, for all rounds and restarts.
      StoredFloats frozen = StoredFloats.of(context, layout.frozenOf(weights));
      Broadcast<ShardCache> shardCache =
          SerializedBroadcast.of(context, ShardCache.class, new ShardCache());
      try (var homes = TaskHomes.watch(context)) {
        Aggregation aggregation =
            aggregationOf(schedule.workers()).equals(DistributedConfig.ROUNDS)
                ? new Rounds(context, shards, frozen, shardCache)
                : new Sync(
                    context, shards, frozen, shardCache, homes, new ExchangeChoice(this::note));
        return train(
            schedule,
            aggregation,
            weights,
            journal,
            heldCensus.rows(),
            partitioner.census().skipped() + heldCensus.skipped(),
            watchdog,
            nonRetryable);
      } finally {
        SparkInternals.destroy(context, shardCache);
        frozen.destroy(context);
      }
    }
  }

  private Fit.Result train(
      Schedule schedule,
      Aggregation aggregation,
      FloatSource first,
      Journal journal,
      long heldRows,
      long skipped,
      Watchdog watchdog,
      NonRetryable nonRetryable)
      throws InterruptedException {
    String name = aggregationOf(schedule.workers());
    noteSurprises(schedule.workers());
    TrainingTask task = fit.task().endingAt(schedule.steps());
    List<String> workers = List.of();
    long failedAt = -1;
    int restarts = 0;
    while (!journal.isFinished()) {
      Cluster.Claim claim = cluster.claim(schedule.workers());
      var stalls = StallWatch.start(watchdog, journal::isWriting);
      try {
        workers =
            aggregation.train(
                new Assignment(
                    task,
                    ColumnReader.fields(fit.rows().readers()),
                    schedule,
                    claim.hardware(),
                    config,
                    fit.held() == null ? null : fit.held().validation(),
                    heldRows),
                claim,
                journal);
      } catch (SparkJob.Failure | CancellationException e) {
        if (e instanceof CancellationException cancelled && !stalls.hasCaused(cancelled)) {
          throw e;
        }
        RuntimeException lost =
            e instanceof SparkJob.Failure ? e : new SparkJob.Failure(stalls.reason(), null);
        nonRetryable.check(lost);
        stalls.replaceHungWorkers();
        long step = schedule.stepsIn(journal.latest().batches());
        restarts = step == failedAt ? restarts + 1 : 1;
        failedAt = step;
        if (restarts > config.maxRestarts()) {
          throw new IllegalStateException(
              "the fit gave up after %d restarts from step %d (maxRestarts): %s"
                  .formatted(restarts - 1, step, lost.getMessage()),
              lost);
        }
        note("Restarted from step " + step + ", because " + lost.getMessage());
      } finally {
        stalls.close();
      }
    }
    EarlyStopping earlyStopping = journal.latest().earlyStopping();
    StateLayout layout = task.blueprint().state();
    FloatSource trained =
        earlyStopping.weights().size() > 0
            ? earlyStopping.weights()
            : task.outcomeOf(journal.latest().state());
    return new Fit.Result(
        task.result(layout.weights(layout.frozenOf(first), trained)),
        journal.history(),
        name,
        aggregation.gradientExchange(),
        workers,
        List.copyOf(notes),
        earlyStopping.with(FloatSource.EMPTY),
        skipped);
  }

  private void requireRoomToResume(int workers) throws InterruptedException {
    try {
      cluster.workers(workers);
    } catch (BadInputException e) {
      throw new BadInputException(
          "the checkpoint in %s resumes only with as many workers as it had: %s"
              .formatted(config.checkpointDir(), e.getMessage()),
          e);
    }
  }

  /**
   * A checkpoint's identity asks with {@code numWorkers}. Its 0 counts as several, since the
   * identity may not depend on how many executors happen to be there.
   */
  private String aggregationOf(int workers) {
    return workers != 1 && cluster.isElastic() ? DistributedConfig.ROUNDS : config.aggregation();
  }

  private void noteSurprises(int workers) {
    if (workers > 1 && config.device().equals("cuda") && !cluster.schedulesGpus()) {
      note("Spark schedules no GPUs here, so all workers on a host share its GPU 0");
    }
    if (!aggregationOf(workers).equals(config.aggregation())) {
      note(
          "Trained in rounds of %d steps, because dynamic allocation rules out the barrier stage that sync needs"
              .formatted(config.localSteps()));
    }
  }

  private void note(String text) {
    LOG.warn("{}", text);
    notes.add(text);
  }
}
