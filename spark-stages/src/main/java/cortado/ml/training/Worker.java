package cortado.ml.training;

import cortado.ml.internals.Hardware;
import cortado.ml.internals.Internals;
import cortado.runtime.Batch;
import cortado.runtime.ExecutorRuntime;
import cortado.runtime.Placement;
import cortado.runtime.Shard;
import cortado.runtime.Trainer;
import cortado.runtime.TrainingTask;
import cortado.runtime.spec.BadInputException;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Collections;
import java.util.Iterator;
import java.util.SplittableRandom;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskKilledException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.jdk.javaapi.CollectionConverters;
import scala.runtime.AbstractFunction1;

/** One task of the training stage: it spools its shard, then takes every step of the schedule. */
final class Worker
    extends AbstractFunction1<scala.collection.Iterator<byte[]>, scala.collection.Iterator<Boolean>>
    implements Serializable {
  private static final long serialVersionUID = 1;
  private static final Logger LOG = LoggerFactory.getLogger(Worker.class);

  private final TrainingTask task;
  private final Schedule schedule;
  private final Hardware hardware;
  private final Ticket ticket;

  Worker(TrainingTask task, Schedule schedule, Hardware hardware, Ticket ticket) {
    this.task = task;
    this.schedule = schedule;
    this.hardware = hardware;
    this.ticket = ticket;
  }

  @Override
  public scala.collection.Iterator<Boolean> apply(scala.collection.Iterator<byte[]> rows) {
    int worker = TaskContext.getPartitionId();
    try (var uplink = new Uplink(ticket, worker, Worker::stopIfKilled)) {
      try {
        train(CollectionConverters.asJava(rows), worker, uplink);
      } catch (RuntimeException e) {
        if (!ExecutorRuntime.isForUsers(e)) {
          throw e;
        }
        // The driver ends the fit with this message. A failed task would only be retried.
        uplink.sendMistake(String.valueOf(e.getMessage()));
      }
    } catch (Uplink.Dropped e) {
      LOG.info("Worker {} stops: {}", worker, e.getMessage());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return CollectionConverters.asScala(Collections.<Boolean>emptyIterator());
  }

  private void train(Iterator<byte[]> rows, int worker, Uplink uplink) {
    ExecutorRuntime runtime = ExecutorRuntime.shared();
    float[] weights = uplink.initialWeights(task.blueprint().parameters().size());
    Placement placement = hardware.placement();
    try (Trainer trainer = runtime.trainer(placement, task, weights, worker, uplink);
        Batch batch = runtime.batch(task.fields(), schedule.largestShare());
        Shard shard = new Shard(task.fields(), Internals.localFolder())) {
      spool(rows, batch, shard);
      if (shard.rows() != schedule.shardRows(worker)) {
        throw new BadInputException(
            "worker %d got %d rows; expected %d. The input changed between two readings; cache or checkpoint it"
                .formatted(worker, shard.rows(), schedule.shardRows(worker)));
      }
      LOG.info(
          "Worker {} trains on {} rows with {} threads on {}",
          worker,
          shard.rows(),
          placement.threads(),
          runtime.describe(placement));
      int[] order = new int[shard.rows()];
      for (long next = 0; next < schedule.batches(); next++) {
        stopIfKilled();
        if (next % schedule.batchesPerEpoch() == 0) {
          shuffle(order, schedule.epochOf(next), worker);
        }
        shard.gather(order, schedule.before(next, worker), schedule.rowsOf(next, worker), batch);
        trainer.step(batch);
      }
      trainer.finish();
      if (worker == 0) {
        uplink.sendWeights(trainer.weights());
      }
    }
    uplink.sayGoodbye();
  }

  private static void spool(Iterator<byte[]> rows, Batch batch, Shard shard) {
    while (rows.hasNext()) {
      stopIfKilled();
      int count = 0;
      for (; count < batch.capacity() && rows.hasNext(); count++) {
        FloatBuffer row =
            ByteBuffer.wrap(rows.next()).order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer();
        for (int column = 0, at = 0; column < batch.fields().size(); column++) {
          int width = batch.fields().get(column).width();
          batch.cell(column, count).put(0, row, at, width);
          at += width;
        }
      }
      batch.setRows(count);
      shard.append(batch);
    }
  }

  /** An epoch's order depends on nothing but the seed, the epoch and the worker. */
  private void shuffle(int[] order, int epoch, int worker) {
    var random =
        new SplittableRandom(
            new SplittableRandom(task.seed()).nextLong() + ((long) epoch << Integer.SIZE) + worker);
    for (int i = 0; i < order.length; i++) {
      int other = random.nextInt(i + 1);
      order[i] = order[other];
      order[other] = i;
    }
  }

  /** Cancelling a job only raises a flag in its tasks. */
  private static void stopIfKilled() {
    if (TaskContext.get().isInterrupted()) {
      throw new TaskKilledException("the fit was cancelled");
    }
  }
}
