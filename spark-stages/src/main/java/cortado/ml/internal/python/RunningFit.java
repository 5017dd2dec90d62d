package cortado.ml.internal.python;

import cortado.ml.TrainingProgress;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/**
 * One call of {@code fit}, which Python's other calls watch and can end. Neither Py4J nor Spark
 * would end it: they cancel at most the jobs that run at that moment.
 */
final class RunningFit {
  /** Beyond this many waiting steps, only each epoch's latest is kept. */
  private static final int MOST_STEPS = 4096;

  private static final int IDLE_MINUTES = 10;
  private static final Map<Key, RunningFit> FITS = new ConcurrentHashMap<>();

  private final Key key;
  private final Deque<TrainingProgress> steps = new ArrayDeque<>();
  private @Nullable Thread caller;
  private boolean cancelled;
  private boolean idle;

  /** Only the session that started a fit can reach it. */
  private record Key(SparkSession session, String id) {}

  private RunningFit(Key key) {
    this.key = key;
    checkLater();
  }

  /** Whichever call comes first makes the entry. */
  static RunningFit of(SparkSession session, String id) {
    return FITS.computeIfAbsent(new Key(session, id), RunningFit::new);
  }

  /**
   * Runs a fit, which is given its listener. Its steps are kept only if it is watched.
   *
   * @param everyStep false for a progress bar, which needs only each epoch's latest
   */
  <T> T run(boolean watched, boolean everyStep, Function<Consumer<TrainingProgress>, T> fit) {
    begin();
    try {
      return fit.apply(
          watched ? progress -> add(progress, everyStep ? MOST_STEPS : 1) : progress -> {});
    } finally {
      end();
    }
  }

  /** Returns the steps since the last call. */
  synchronized List<TrainingProgress> takeProgress() {
    List<TrainingProgress> taken = List.copyOf(steps);
    steps.clear();
    idle = false;
    return taken;
  }

  /** Does nothing once the fit has ended. */
  synchronized void cancel() {
    cancelled = true;
    if (caller != null) {
      caller.interrupt();
    }
  }

  private synchronized void add(TrainingProgress progress, int most) {
    if (steps.size() >= most
        && steps.getLast().epoch() == progress.epoch()
        && steps.getLast().validation().isEmpty()) {
      steps.removeLast();
    }
    steps.add(progress);
  }

  private synchronized void begin() {
    if (cancelled) {
      throw new CancellationException("the fit was interrupted");
    }
    caller = Thread.currentThread();
  }

  /** The thread may serve other calls. */
  private synchronized void end() {
    caller = null;
    if (cancelled) {
      var unused = Thread.interrupted();
    }
  }

  private void checkLater() {
    CompletableFuture.delayedExecutor(IDLE_MINUTES, TimeUnit.MINUTES).execute(this::forgetIfIdle);
  }

  /** Python asks for the last steps after the fit, unless it has gone away. */
  private synchronized void forgetIfIdle() {
    if (idle && caller == null) {
      FITS.remove(key, this);
    } else {
      idle = caller == null;
      checkLater();
    }
  }
}
