package cortado.runtime.exec;

import cortado.kernels.Device;
import cortado.runtime.FloatSource;
import cortado.runtime.data.Batch;
import cortado.runtime.data.Feed;
import cortado.runtime.data.Group;
import cortado.runtime.data.GroupLimit;
import cortado.runtime.data.Intake;
import cortado.runtime.data.RaggedInputs;
import cortado.runtime.optim.Learner;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.program.Exchange;
import java.util.List;
import java.util.SplittableRandom;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One worker of a fit. */
public final class Trainer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Trainer.class);

  private final Blueprint blueprint;
  private final Device device;
  private final Learner learner;
  private final RaggedInputs ragged;
  private final GroupLimit limit;
  private final Intake intake;
  private final long seed;
  private final Exchange exchange;
  private long key;
  private boolean warnedOfParts;

  /** The groups of a batch that is computed in parts. A whole batch is loaded at once. */
  private List<List<Feed>> groups = List.of();

  Trainer(
      TrainingTask task,
      FloatSource weights,
      Device device,
      int threads,
      int worker,
      Exchange exchange) {
    blueprint = task.blueprint();
    this.device = device;
    this.exchange = exchange;
    ragged = new RaggedInputs(blueprint);
    limit = GroupLimit.of(blueprint, ragged, MemoryBudget.training(task, device, threads));
    intake = newIntake();
    // Each worker's draws lie far from the next one's, however many batches there are.
    seed = new SplittableRandom(task.seed()).nextLong() + ((long) worker << 40);
    learner = Learner.open(blueprint, task.solver(), weights, device, threads);
  }

  /** Trains on this worker's part of a batch, which may be empty. */
  public void step(Batch batch) {
    load(batch);
    learn();
  }

  /** The first half of a step: it prepares the rows and hands them to the device. */
  public void load(Batch batch) {
    SplittableRandom random = random(learner.batches());
    long next = random.nextLong();
    load(next, intake.prepare(batch, groups(batch), random));
  }

  /** The second half of a step. */
  public void learn() {
    if (groups.isEmpty()) {
      learner.learn(key, exchange);
    } else {
      learner.learn(
          key, exchange, groups.stream().<Runnable>map(feeds -> () -> feed(feeds)).toList());
    }
  }

  /**
   * Takes a last step from any batches short of a whole {@code iter_size}. Every worker calls it.
   */
  public void finish() {
    learner.finishStep(exchange);
  }

  public float[] weights() {
    return learner.weights();
  }

  /** As {@link Learner#weightsView}. */
  public FloatSource weightsView() {
    return learner.weightsView();
  }

  /** As {@link Learner#state}. */
  public FloatSource state() {
    return learner.state();
  }

  /** Goes on from a {@link #state} that was taken after that many batches and steps. */
  public void restore(FloatSource state, long batches, long steps) {
    learner.restore(state, batches, steps);
  }

  /** Returns a batch's draws: first its key, then its crops and mirrors. Any thread may ask. */
  SplittableRandom random(long batch) {
    return new SplittableRandom(seed + batch);
  }

  Intake newIntake() {
    return new Intake(blueprint, ragged);
  }

  /** Any thread may ask. */
  List<Group> groups(Batch batch) {
    return Group.forTraining(batch, ragged, limit);
  }

  /** Takes a batch's key, and what each of its groups feeds the net. */
  void load(long next, List<List<Feed>> feeds) {
    key = next;
    boolean gathers = exchange.isShared() && blueprint.comparingLayer().isPresent();
    groups = feeds.size() > 1 || gathers ? feeds : List.of();
    if (groups.size() > 1 && !limit.equals(GroupLimit.NONE) && !warnedOfParts) {
      warnedOfParts = true;
      LOG.warn(
          "A whole batch would not fit in memory, so its gradient is added up from parts of at most"
              + " {} {}",
          limit.size(),
          ragged.isEmpty() ? "rows" : "tokens");
    }
    if (groups.isEmpty() && !feeds.isEmpty()) {
      feed(feeds.get(0));
    }
  }

  private void feed(List<Feed> feeds) {
    feeds.forEach(input -> input.load(learner.net()));
  }

  Blueprint blueprint() {
    return blueprint;
  }

  Device device() {
    return device;
  }

  Learner learner() {
    return learner;
  }

  @Override
  public void close() {
    learner.close();
  }
}
