package cortado.ml.internal.distributed.sync;

import cortado.ml.internal.catalyst.ProgressMeter;
import cortado.ml.internal.catalyst.StoredFloats;
import cortado.ml.internal.distributed.cluster.SparkJob;
import cortado.ml.internal.distributed.journal.Assignment;
import cortado.ml.internal.distributed.journal.SnapshotInterval;
import cortado.ml.internal.distributed.worker.ConnectionLost;
import cortado.ml.internal.distributed.worker.ShardCache;
import cortado.ml.internal.distributed.worker.ShuffledShard;
import cortado.ml.internal.distributed.worker.Worker;
import cortado.ml.internal.distributed.worker.WorkerRdd;
import cortado.runtime.exec.BatchFeed;
import cortado.runtime.exec.ExecutorRuntime;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskKilledException;
import org.apache.spark.broadcast.Broadcast;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One task of a sync stage: it spools its shard, then takes every remaining step.
 *
 * <p>Only the first attempt does. Spark starts others of a lone task: retries, and speculative
 * copies. Each stands by, since its result or its failure would count as the worker's. If the
 * worker is lost, the driver cancels the job and starts another from the latest snapshot.
 *
 * @param from the batches that are done already
 */
record SyncWork(
    Assignment assignment,
    StoredFloats frozen,
    Broadcast<ShardCache> shardCache,
    AggregatorAddress address,
    long from)
    implements WorkerRdd.Work {
  private static final Logger LOG = LoggerFactory.getLogger(SyncWork.class);
  private static final long STAND_BY_POLL_NANOS = 50_000_000;

  enum Status {
    FINISHED,

    /** The driver hung up, and knows why. */
    DISCONNECTED,

    /** It does not fail the job, as the peer's own end may yet give a better reason. */
    LOST_A_PEER,

    FAILED
  }

  /**
   * How a task ended. A failure is a result, since Spark would retry a lone task that failed.
   *
   * @param text the failure, or else where the worker trained; empty if the driver hung up on it
   */
  record Outcome(Status status, String text) implements Serializable {
    void throwIfFailed() {
      if (status == Status.FAILED) {
        throw new SparkJob.Failure(text, null);
      }
    }
  }

  @Override
  public Outcome run(int index, Supplier<Iterator<ByteBuffer>> rows) {
    if (TaskContext.get().attemptNumber() > 0) {
      standBy();
    }
    try (var uplink = new Uplink(address, index, assignment)) {
      uplink.closeWhen(TaskContext.get()::isInterrupted);
      ProgressMeter.current().count(uplink::bytesMoved);
      uplink.start(ownHost());
      return new Outcome(Status.FINISHED, train(index, rows, uplink));
    } catch (ConnectionLost e) {
      LOG.info("Worker {} stops: {}", index, e.getMessage());
      return e.isByPeer()
          ? new Outcome(Status.LOST_A_PEER, "worker " + index + " lost a peer: " + e.getMessage())
          : new Outcome(Status.DISCONNECTED, "");
    } catch (RuntimeException | LinkageError e) {
      if (e instanceof TaskKilledException
          || ExecutorRuntime.isForUsers(e)
          || ExecutorRuntime.isDeviceLoss(e)) {
        throw e;
      }
      LOG.error("Worker {} failed", index, e);
      return new Outcome(Status.FAILED, "worker " + index + " failed: " + e);
    }
  }

  /** Where this JVM's block manager listens. In local mode that is the driver's. */
  private static Meeting.Host ownHost() {
    SparkEnv env = SparkEnv.get();
    String name = env.blockManager().blockManagerId().host();
    boolean local = env.blockManager().blockManagerId().isDriver();
    return new Meeting.Host(name, local ? env.conf().get("spark.driver.bindAddress", name) : name);
  }

  /** Ends only when Spark kills the task, as it does once the stage has ended. */
  private static void standBy() {
    LOG.info("Standing by: another attempt at this task is the worker");
    while (true) {
      Worker.stopIfKilled();
      LockSupport.parkNanos(STAND_BY_POLL_NANOS);
    }
  }

  private String train(int index, Supplier<Iterator<ByteBuffer>> rows, Uplink uplink) {
    int size = (int) assignment.task().stateSize();
    try (var worker =
        new Worker(assignment, index, uplink, frozen, uplink.firstState(size), from)) {
      return shardCache
          .value()
          .lend(
              index,
              () -> worker.spool(rows),
              entry -> {
                train(index, worker, entry.shard, uplink);
                entry.discard();
                return worker.describe();
              });
    }
  }

  private void train(int index, Worker worker, ShuffledShard shard, Uplink uplink) {
    try (BatchFeed feed = worker.feed(shard)) {
      LOG.info("Worker {} trains on {}", index, worker.describe());
      var snapshots = new SnapshotInterval(assignment);
      for (long next = from; next < assignment.schedule().batches(); next++) {
        long done = next + 1;
        uplink.askForSnapshot(index == 0 && snapshots.isDue(done));
        worker.train(feed::load);
        Message verdict =
            assignment.validatesAfter(done)
                ? uplink.validate(worker.validate(shard))
                : Message.CONTINUE;
        if (uplink.isSnapshotAskedFor() || verdict != Message.CONTINUE) {
          snapshots.take(() -> snapshot(worker, uplink, done));
        }
        if (verdict == Message.STOP) {
          break;
        }
      }
    }
  }

  private static void snapshot(Worker worker, Uplink uplink, long done) {
    uplink
        .snapshot(worker.state(), done, worker.lap(uplink.takeWaited()))
        .ifPresent(state -> worker.restore(state, done));
  }
}
