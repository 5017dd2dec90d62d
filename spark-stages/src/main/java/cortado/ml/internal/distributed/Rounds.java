package cortado.ml.internal.distributed;

import static java.util.Objects.requireNonNull;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.catalyst.StoredFloats;
import cortado.ml.internal.distributed.cluster.Cluster;
import cortado.ml.internal.distributed.cluster.SparkJob;
import cortado.ml.internal.distributed.journal.Aggregation;
import cortado.ml.internal.distributed.journal.Assignment;
import cortado.ml.internal.distributed.journal.Journal;
import cortado.ml.internal.distributed.journal.Schedule;
import cortado.ml.internal.distributed.journal.SnapshotInterval;
import cortado.ml.internal.distributed.worker.RoundResult;
import cortado.ml.internal.distributed.worker.RoundWork;
import cortado.ml.internal.distributed.worker.ShardCache;
import cortado.ml.internal.distributed.worker.ValidationWork;
import cortado.ml.internal.distributed.worker.WorkerRdd;
import cortado.ml.internal.input.shuffle.Shuffles;
import cortado.ml.internal.metrics.Measure;
import cortado.runtime.BadInputException;
import cortado.runtime.FloatSource;
import cortado.runtime.exec.TrainingTask;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.rdd.RDD;
import scala.Tuple2;

/**
 * Local SGD: one ordinary Spark job for each round, in which every worker takes its own steps from
 * the driver's state. The mean of their states, weighted by rows, starts the next round.
 */
@SuppressWarnings(
    "serial") // javac warns of lambdas that call private methods in packages named internal.
record Rounds(
    SparkContext context,
    JavaRDD<ByteBuffer> shards,
    StoredFloats frozen,
    Broadcast<ShardCache> shardCache)
    implements Aggregation {
  /**
   * A task of the tree holds all that it averages: from two results to this many, as these bytes
   * allow.
   */
  private static final int MAX_FAN_IN = 8;

  private static final long TASK_BYTES = 1 << 27;

  /** The driver itself averages at most this many results, of this many bytes in all. */
  private static final int DRIVER_RESULTS = 4;

  private static final long DRIVER_BYTES = 1 << 26;

  /** A result is one array of bytes, within a result of Spark's own. */
  private static final long MAX_STATE_BYTES = 15L << 27;

  /** What a result may hold beside the state: reports, hosts and Spark's metrics. */
  private static final long RESULT_EXTRAS = 1 << 20;

  /** Refuses a state that could not come back from a round. */
  static void requireRoomFor(TrainingTask task, SparkContext context) {
    long bytes = Float.BYTES * task.stateSize();
    if (bytes > MAX_STATE_BYTES) {
      throw new BadInputException(
          "the trained weights and the solver's state take %d bytes; the limit in rounds is %d"
              .formatted(bytes, MAX_STATE_BYTES));
    }
    if (bytes >= maxResultBytes(context)) {
      throw new BadInputException(
          "the trained weights and the solver's state take %d bytes, which each round sends to the driver, but spark.driver.maxResultSize is %d; raise that to %dm"
              .formatted(bytes, maxResultBytes(context), ((bytes + RESULT_EXTRAS) >> 20) + 1));
    }
  }

  private static long maxResultBytes(SparkContext context) {
    long limit = context.getConf().getSizeAsBytes("spark.driver.maxResultSize", "1g");
    return limit > 0 ? limit : Long.MAX_VALUE;
  }

  @Override
  public List<String> train(Assignment assignment, Cluster.Claim claim, Journal journal)
      throws InterruptedException {
    requireRoomFor(assignment.task(), context);
    Schedule schedule = assignment.schedule();
    JavaSparkContext java = JavaSparkContext.fromSparkContext(context);
    var snapshots = new SnapshotInterval(assignment);
    List<RoundResult.Host> hosts = List.of();

    journal.rewind();
    while (!journal.isFinished()) {
      long from = journal.latest().batches();
      long to = schedule.roundEnd(from, assignment.config().localSteps());
      context.setJobDescription(
          "Cortado: train steps %d to %d of %d in a round, numWorkers %d"
              .formatted(
                  schedule.stepsIn(from) + 1,
                  schedule.stepsIn(to),
                  schedule.steps(),
                  schedule.workers()));
      float[] start = journal.latest().state().toArray();
      Broadcast<float[]> state = java.broadcast(start);
      try {
        var work = new RoundWork(assignment, frozen, state, shardCache, from, to);
        RoundResult average =
            average(claim.on(new WorkerRdd(shards, work, homes(hosts))), stateBytes(assignment));
        // A mean of the workers' own variances would lack the spread between their rows.
        average
            .layout()
            .replayRunningSums(
                assignment.task().blueprint().state(), start, average.reports(), average.state());
        average.reports().forEach(report -> journal.add(report, assignment));
        if (assignment.validatesAfter(to)) {
          journal.addValidation(validate(assignment, claim, average), assignment);
        }
        journal.keep(FloatSource.of(average.state()), average.spent());
        hosts = average.hosts();
      } catch (IOException e) {
        throw new UncheckedIOException("the driver cannot keep the state of a round", e);
      } finally {
        SparkInternals.destroy(context, state);
      }
      if (snapshots.isDue(to) || journal.isFinished()) {
        snapshots.take(journal::checkpoint);
      }
    }

    return hosts.stream().map(RoundResult.Host::description).toList();
  }

  /** Returns all workers' validation sums for the weights that a round has given. */
  private double[] validate(Assignment assignment, Cluster.Claim claim, RoundResult round)
      throws InterruptedException {
    context.setJobDescription("Cortado: validate an epoch");
    Broadcast<float[]> weights =
        JavaSparkContext.fromSparkContext(context)
            .broadcast(assignment.task().outcomeOf(FloatSource.of(round.state())).toArray());
    RDD<byte[]> stage =
        claim.on(
            new WorkerRdd(
                shards,
                new ValidationWork(assignment, frozen, weights, shardCache),
                homes(round.hosts())));
    try (var job = new SparkJob<>(stage, double[].class)) {
      return job.await().stream().reduce(Measure::plus).orElseThrow();
    } finally {
      SparkInternals.destroy(context, weights);
    }
  }

  /**
   * Averages in a tree. Unlike {@code treeAggregate}, it keeps the order of the workers, so the
   * result does not depend on which of them ends first.
   */
  RoundResult average(RDD<byte[]> results, long stateBytes) throws InterruptedException {
    try (var shuffles = new Shuffles(context)) {
      int fanIn = (int) Math.max(2, Math.min(TASK_BYTES / Math.max(stateBytes, 1), MAX_FAN_IN));
      JavaRDD<byte[]> level = results.toJavaRDD();
      for (int count = level.getNumPartitions(); !suitsDriver(count, stateBytes); ) {
        count = (count + fanIn - 1) / fanIn;
        level =
            shuffles
                .sort(
                    level.mapToPair(one -> new Tuple2<>((long) TaskContext.getPartitionId(), one)),
                    count,
                    place -> (int) (place / fanIn))
                .values()
                .mapPartitions(Rounds::merge);
      }
      try (var job = new SparkJob<>(level.rdd(), RoundResult.class)) {
        return job.await().stream().reduce(RoundResult::merge).orElseThrow();
      }
    }
  }

  /** Spark's limit is on the sum of a job's results. */
  private boolean suitsDriver(int results, long stateBytes) {
    return results == 1
        || (results <= DRIVER_RESULTS
            && results * stateBytes <= DRIVER_BYTES
            && results * (stateBytes + RESULT_EXTRAS) <= maxResultBytes(context));
  }

  /** A worker's {@code TaskError} passes through in place of the mean. */
  private static Iterator<byte[]> merge(Iterator<byte[]> parts) {
    RoundResult all = null;
    while (parts.hasNext()) {
      byte[] part = parts.next();
      if (!(SparkInternals.fromBytes(part, Object.class) instanceof RoundResult next)) {
        return List.of(part).iterator();
      }
      all = all == null ? next : all.merge(next);
    }
    return List.of(SparkInternals.toBytes(requireNonNull(all))).iterator();
  }

  /**
   * Sends each worker back to the executor that has its shard, unless that one has more than its
   * share: Spark would otherwise let them queue there while a new executor stands idle.
   */
  private Map<Integer, String> homes(List<RoundResult.Host> hosts) {
    int executors = Math.max(SparkInternals.executors(context).size(), 1);
    int share = (hosts.size() + executors - 1) / executors;
    Map<String, Integer> taken = new HashMap<>();
    Map<Integer, String> homes = new HashMap<>();
    for (int worker = 0; worker < hosts.size(); worker++) {
      String location = hosts.get(worker).location();
      if (taken.merge(location, 1, Integer::sum) <= share) {
        homes.put(worker, location);
      }
    }
    return homes;
  }

  private static long stateBytes(Assignment assignment) {
    return Float.BYTES * assignment.task().stateSize();
  }
}
