package cortado.ml.internal.distributed.sync;

import cortado.ml.internal.catalyst.StoredFloats;
import cortado.ml.internal.catalyst.TaskFailures;
import cortado.ml.internal.catalyst.TaskHomes;
import cortado.ml.internal.distributed.cluster.Capacity;
import cortado.ml.internal.distributed.cluster.Cluster;
import cortado.ml.internal.distributed.cluster.SparkJob;
import cortado.ml.internal.distributed.journal.Aggregation;
import cortado.ml.internal.distributed.journal.Assignment;
import cortado.ml.internal.distributed.journal.Journal;
import cortado.ml.internal.distributed.journal.Schedule;
import cortado.ml.internal.distributed.worker.ShardCache;
import cortado.ml.internal.distributed.worker.WorkerRdd;
import cortado.runtime.collective.Link;
import java.io.IOException;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.rdd.RDD;
import org.slf4j.LoggerFactory;
import scala.reflect.ClassTag;
import scala.runtime.AbstractFunction1;

/**
 * Synchronous training: one long stage whose workers add their gradients at every step. After a
 * restart they go back to the executors that have their shards, which spares them the shuffle: a
 * link that is still cut would not carry it.
 */
public record Sync(
    SparkContext context,
    JavaRDD<ByteBuffer> shards,
    StoredFloats frozen,
    Broadcast<ShardCache> shardCache,
    TaskHomes homes,
    ExchangeChoice choice)
    implements Aggregation {
  private static final Duration JOB_END_WAIT = Duration.ofSeconds(10);

  @Override
  @SuppressWarnings("try") // The watch only has to be there.
  public List<String> train(Assignment assignment, Cluster.Claim claim, Journal journal)
      throws InterruptedException {
    Schedule schedule = assignment.schedule();
    long done = journal.latest().batches();
    context.setJobDescription(
        "Cortado: train steps %d to %d in sync, numWorkers %d"
            .formatted(schedule.stepsIn(done) + 1, schedule.steps(), schedule.workers()));
    try (WorkerAcceptor acceptor = WorkerAcceptor.open(context.getConf(), schedule.workers())) {
      RDD<byte[]> stage =
          claim.on(
              new WorkerRdd(
                  shards,
                  new SyncWork(assignment, frozen, shardCache, acceptor.address(), done),
                  homes.locations()));
      if (schedule.workers() > 1 || mayBeCopied(context.getConf())) {
        // A barrier stage starts all of its tasks together, or none, and never a speculative copy.
        stage = stage.barrier().mapPartitions(new Identity(), false, ClassTag.apply(byte[].class));
      }
      var lostTask = new CompletableFuture<TaskFailures.Failed>();
      try (var failures = TaskFailures.watch(context, failed -> noteWorker(failed, lostTask));
          var job =
              new SparkJob<>(stage, SyncWork.Outcome.class, SyncWork.Outcome::throwIfFailed)) {
        var unused = lostTask.thenAccept(failed -> job.fail(failed.reason(), failed.exception()));
        job.onFailure(acceptor::close);
        try (acceptor) {
          List<Link<Message>> links = acceptor.admit(claim.attainable());
          boolean peers = choice.choose(links, assignment, journal);
          new Aggregator(links, assignment, journal, peers).serve();
        } catch (IOException lost) {
          if (journal.isFinished()) {
            return List.of();
          }
          // The job knows better than a socket does why a worker has gone.
          String reason =
              job.await(JOB_END_WAIT).stream()
                  .filter(outcome -> outcome.status() == SyncWork.Status.LOST_A_PEER)
                  .map(SyncWork.Outcome::text)
                  .findFirst()
                  .orElse("a worker was lost: " + lost.getMessage());
          throw new SparkJob.Failure(reason, lost);
        }
        return places(job);
      }
    }
  }

  @Override
  public String gradientExchange() {
    return choice.last();
  }

  /** Under dynamic allocation, which allows no barrier stage, a copy has to stand by instead. */
  private static boolean mayBeCopied(SparkConf conf) {
    return conf.getBoolean("spark.speculation", false) && !Capacity.isElastic(conf);
  }

  /** Only a task's first attempt is a worker; see {@link SyncWork}. */
  private static void noteWorker(
      TaskFailures.Failed failed, CompletableFuture<TaskFailures.Failed> lost) {
    if (failed.inResultStage() && failed.task().attemptNumber() == 0) {
      lost.complete(failed);
    }
  }

  private static List<String> places(SparkJob<SyncWork.Outcome> job) throws InterruptedException {
    try {
      return job.await(JOB_END_WAIT).stream().map(SyncWork.Outcome::text).toList();
    } catch (SparkJob.Failure late) {
      LoggerFactory.getLogger(Sync.class)
          .warn("The fit is complete, but its job did not end cleanly", late);
      return List.of();
    }
  }

  private static final class Identity
      extends AbstractFunction1<
          scala.collection.Iterator<byte[]>, scala.collection.Iterator<byte[]>>
      implements Serializable {
    private static final long serialVersionUID = 1;

    @Override
    public scala.collection.Iterator<byte[]> apply(scala.collection.Iterator<byte[]> results) {
      return results;
    }
  }
}
