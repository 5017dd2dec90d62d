package cortado.ml.training;

import java.io.IOException;
import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.slf4j.LoggerFactory;
import scala.runtime.AbstractFunction1;

/** Synchronous training: one long stage whose workers add their gradients through the driver. */
record Sync(SparkContext context, JavaRDD<byte[]> shards) implements Aggregation {
  private static final Duration JOB_END_WAIT = Duration.ofSeconds(10);

  @Override
  public List<String> train(Assignment assignment, Cluster.Claim claim, Journal journal)
      throws InterruptedException {
    Schedule schedule = assignment.schedule();
    long done = journal.latest().batches();
    context.setJobDescription(
        "Cortado: train steps %d to %d in sync, numWorkers %d"
            .formatted(schedule.stepsIn(done) + 1, schedule.steps(), schedule.workers()));
    try (Gate gate = Gate.open(context.getConf(), schedule.workers())) {
      RDD<byte[]> stage =
          claim.on(new WorkerRdd(shards, new SyncWork(assignment, gate.ticket(), done), Map.of()));
      if (schedule.workers() > 1) {
        // A barrier stage starts all of its tasks together, or none.
        stage = stage.barrier().mapPartitions(new Same(), false, shards.classTag());
      }
      try (var job = new Job<>(stage, SyncWork.Ending.class, SyncWork.Ending::requireNoTrouble)) {
        job.onFailure(gate::close);
        try (gate) {
          new Aggregator(gate.admit(claim.attainable()), assignment, journal).serve();
        } catch (IOException lost) {
          if (journal.isFinished()) {
            return List.of();
          }
          // The job knows better than a socket does why a worker has gone.
          job.await(JOB_END_WAIT);
          throw new Job.Failure("a worker was lost: " + lost.getMessage(), lost);
        }
        return places(job);
      }
    }
  }

  private static List<String> places(Job<SyncWork.Ending> job) throws InterruptedException {
    try {
      return job.await(JOB_END_WAIT).stream().map(SyncWork.Ending::text).toList();
    } catch (Job.Failure late) {
      LoggerFactory.getLogger(Sync.class)
          .warn("The fit is complete, but its job did not end cleanly", late);
      return List.of();
    }
  }

  private static final class Same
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
