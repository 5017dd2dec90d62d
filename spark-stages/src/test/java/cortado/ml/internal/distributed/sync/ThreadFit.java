package cortado.ml.internal.distributed.sync;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.ml.internal.checkpoint.Checkpoints;
import cortado.ml.internal.checkpoint.Snapshot;
import cortado.ml.internal.checkpoint.SnapshotStore;
import cortado.ml.internal.checkpoint.Times;
import cortado.ml.internal.distributed.journal.Assignment;
import cortado.ml.internal.distributed.journal.DistributedConfig;
import cortado.ml.internal.distributed.journal.Journal;
import cortado.ml.internal.distributed.journal.Schedule;
import cortado.runtime.FloatSource;
import cortado.runtime.Weights;
import cortado.runtime.collective.Link;
import cortado.runtime.data.Batch;
import cortado.runtime.exec.ExecutorRuntime;
import cortado.runtime.exec.Placement;
import cortado.runtime.exec.Trainer;
import cortado.runtime.exec.TrainingTask;
import cortado.runtime.format.caffe.CaffeNet;
import cortado.runtime.graph.Phase;
import cortado.runtime.optim.SolverSettings;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** A sync stage without Spark: the driver and the workers are threads that talk over loopback. */
final class ThreadFit implements AutoCloseable {
  static final int STEPS = 4;
  static final Meeting.Host LOOPBACK = new Meeting.Host("127.0.0.1", "127.0.0.1");

  /** Writes the test's row of some number to a place in a batch. */
  interface Filler {
    void fill(Batch batch, int place, int row);
  }

  final TrainingTask task;
  final ExecutorService threads = Executors.newCachedThreadPool();
  final List<Double> losses = new ArrayList<>();
  final List<String> notes = new ArrayList<>();
  final ExchangeChoice choice = new ExchangeChoice(notes::add);

  /** What each worker sent and received in the steps of the last run. */
  final Map<Integer, Long> workerBytes = new ConcurrentHashMap<>();

  /** What the driver sent and received in all of it. */
  long driverBytes;

  boolean encrypted;
  String exchange = "auto";
  String precision = "float32";
  IntFunction<Meeting.Host> hosts = worker -> LOOPBACK;

  private final Filler filler;

  ThreadFit(String net, Filler filler) {
    this.filler = filler;
    task =
        new TrainingTask(
            new Blueprint(CaffeNet.parse("net", net).graph(Phase.TRAIN), Goal.training(List.of())),
            SolverSettings.sgd(0.5, 0.9),
            3);
  }

  /** Returns the last state of full-batch steps, with the rows cut into shards of those sizes. */
  float[] run(String device, int... shards) throws Exception {
    workerBytes.clear();
    try (WorkerAcceptor acceptor = acceptor(shards.length)) {
      List<Future<Void>> workers =
          IntStream.range(0, shards.length)
              .mapToObj(
                  w -> {
                    int first = Arrays.stream(shards, 0, w).sum();
                    return threads.submit(
                        () -> work(acceptor.address(), device, w, first, shards[w]));
                  })
              .toList();
      float[] state = serve(acceptor);
      for (Future<Void> worker : workers) {
        worker.get();
      }
      driverBytes = acceptor.bytesMoved();
      return state;
    }
  }

  WorkerAcceptor acceptor(int workers) throws IOException {
    return new WorkerAcceptor("127.0.0.1", "127.0.0.1", workers, encrypted);
  }

  Snapshot first(int workers) {
    return Snapshot.first(task, FloatSource.of(task.initialWeights(Weights.NONE)), workers);
  }

  /** Returns the last state. Each epoch is one step. */
  float[] serve(WorkerAcceptor acceptor) throws IOException, InterruptedException {
    int workers = acceptor.address().workers();
    Assignment assignment = assignment(workers);
    var journal =
        new Journal(
            assignment.schedule(),
            task.blueprint().report(),
            first(workers),
            Checkpoints.NONE,
            new SnapshotStore(null),
            progress -> losses.add(progress.loss()));
    List<Link<Message>> links = acceptor.admit(() -> true);
    new Aggregator(links, assignment, journal, choice.choose(links, assignment, journal)).serve();
    return journal.latest().state().toArray();
  }

  Assignment assignment(int workers) {
    var config =
        new DistributedConfig(workers, "cpu", "sync", 1, exchange, precision, "", 30, 0, 30);
    return new Assignment(
        task, task.fields(), new Schedule(1, 1, workers, 1, STEPS), null, config, null, 0);
  }

  Void work(AggregatorAddress address, String device, int worker, int first, int rows) {
    ExecutorRuntime runtime = ExecutorRuntime.shared();
    try (var uplink = new Uplink(address, worker, assignment(address.workers()))) {
      uplink.start(hosts.apply(worker));
      FloatSource state = uplink.firstState((int) task.stateSize());
      var placement = new Placement(device, 0, 1);
      try (Trainer trainer =
              runtime.trainer(placement, task, FloatSource.EMPTY, state, 0, 0, worker, uplink);
          Batch batch = runtime.batch(task.fields(), rows)) {
        IntStream.range(0, rows).forEach(row -> filler.fill(batch, row, first + row));
        batch.setRows(rows);
        long before = uplink.bytesMoved();
        for (int step = 0; step < STEPS; step++) {
          trainer.step(batch);
        }
        workerBytes.put(worker, uplink.bytesMoved() - before);
        assertThat(uplink.snapshot(trainer.state(), STEPS, Times.NONE)).as("drift").isEmpty();
      }
    }
    return null;
  }

  @Override
  public void close() {
    threads.shutdownNow();
  }
}
