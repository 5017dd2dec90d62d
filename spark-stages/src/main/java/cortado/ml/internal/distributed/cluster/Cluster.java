package cortado.ml.internal.distributed.cluster;

import cortado.ml.internal.catalyst.Hardware;
import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.catalyst.SparkInternals.Executor;
import cortado.runtime.BadInputException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.resource.ResourceProfile;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Decides how many workers a fit has, and what each claims of its executor. */
public final class Cluster {
  private static final Logger LOG = LoggerFactory.getLogger(Cluster.class);
  private static final Pattern TAKES_PROFILES =
      Pattern.compile("yarn|(spark://|k8s://|local-cluster).*");

  /** If no setting says how many executors will come, this long without one means all have. */
  private static final Duration IDLE_WAIT = Duration.ofSeconds(5);

  /** How long a fit waits for executors without which it cannot run at all. */
  private static final Duration EXECUTOR_WAIT = Duration.ofMinutes(5);

  private static final int POLL_MILLIS = 100;

  /**
   * What each worker holds. Without a profile, that is what any task holds.
   *
   * @param attainable turns false if the executors lose the room for it and get none back. Spark
   *     would leave the stage waiting for ever.
   */
  public record Claim(
      Hardware hardware, @Nullable ResourceProfile profile, BooleanSupplier attainable) {
    public <T> RDD<T> on(RDD<T> stage) {
      return profile == null ? stage : stage.withResources(profile);
    }
  }

  /** A worker's cores, and how many workers take one GPU; 0 if they take none. */
  record Share(int cpus, int perGpu) {
    long slots(List<Executor> executors) {
      return executors.stream()
          .mapToLong(
              e -> Math.min(e.cores() / cpus, perGpu == 0 ? Integer.MAX_VALUE : e.gpus() * perGpu))
          .sum();
    }

    /**
     * Returns the largest share, of at least {@code least}, that leaves room for all workers. They
     * spread over the GPUs before they double up, and divide an executor's cores among its GPUs.
     */
    static Optional<Share> largest(List<Executor> executors, Share least, int workers) {
      int most =
          executors.stream()
              .mapToInt(e -> e.cores() / (least.perGpu == 0 ? 1 : Math.max(e.gpus(), 1)))
              .reduce(least.cpus, Math::max);
      return IntStream.rangeClosed(Math.min(least.perGpu, 1), least.perGpu)
          .boxed()
          .flatMap(
              perGpu ->
                  IntStream.iterate(most, cpus -> cpus >= least.cpus, cpus -> cpus - 1)
                      .mapToObj(cpus -> new Share(cpus, perGpu)))
          .filter(share -> share.slots(executors) >= workers)
          .findFirst();
    }
  }

  private final SparkContext context;
  private final String device;
  private final Capacity capacity;
  private final boolean elastic;
  private final boolean takesProfiles;
  private final Share least;
  private final Duration arrivalWait;
  private @Nullable Share held;

  public Cluster(SparkContext context, String device) {
    this.context = context;
    this.device = device;
    SparkConf conf = context.getConf();
    capacity = Capacity.of(conf);
    elastic = !context.isLocal() && Capacity.isElastic(conf);
    // Under dynamic allocation a profile would ask for executors of its own.
    takesProfiles = !elastic && TAKES_PROFILES.matcher(context.master()).matches();
    double taskGpus = conf.getDouble("spark.task.resource.gpu.amount", 0);
    boolean gpus =
        takesProfiles
            ? conf.getInt("spark.executor.resource.gpu.amount", 0) > 0
                && List.of("auto", "cuda").contains(device)
            : taskGpus > 0 && !context.isLocal();
    least =
        new Share(
            conf.getInt("spark.task.cpus", 1),
            gpus ? (taskGpus > 0 && taskGpus < 1 ? (int) (1 / taskGpus) : 1) : 0);
    arrivalWait =
        Duration.ofMillis(
            conf.getTimeAsMs("spark.scheduler.maxRegisteredResourcesWaitingTime", "30s"));
  }

  public boolean isElastic() {
    return elastic;
  }

  public boolean schedulesGpus() {
    return least.perGpu > 0;
  }

  /**
   * Returns the number of workers, and refuses more than could ever run together.
   *
   * @param asked 0 for one worker for each GPU, or else for each executor
   */
  public int workers(int asked) throws InterruptedException {
    if (context.isLocal()) {
      requireRoom(asked, SparkInternals.slots(context));
      return Math.max(asked, 1);
    }
    if (capacity.executors().isPresent() && capacity.executor().isPresent()) {
      requireRoom(asked, room(capacity.executors().getAsInt(), capacity.executor().get()));
    }
    if (!elastic && !await(EXECUTOR_WAIT, () -> !executors().isEmpty())) {
      throw new IllegalStateException(
          "no executor has come in " + EXECUTOR_WAIT.toMinutes() + " minutes");
    }
    await(arrivalWait, this::haveAllCome);
    List<Executor> present = executors();
    if (!present.isEmpty() && (!elastic || capacity.executors().isPresent())) {
      requireRoom(asked, room(capacity.executors().orElse(0), present.get(0)));
    }
    long each = schedulesGpus() ? new Share(least.cpus, 1).slots(present) : (long) present.size();
    return asked > 0 ? asked : (int) Math.max(each, 1);
  }

  /**
   * Waits for executors that can hold the workers. After a loss it waits a while for room for the
   * same share, since another number of threads rounds differently.
   */
  public Claim claim(int workers) throws InterruptedException {
    if (context.isLocal()) {
      int threads = SparkInternals.localCores(context);
      return new Claim(
          new Hardware(device, Math.max(threads / workers, 1), true), null, () -> true);
    }
    if (elastic) {
      return new Claim(new Hardware(device, least.cpus, false), null, () -> true);
    }
    Share before = held;
    Share share =
        before != null && await(arrivalWait, () -> before.slots(executors()) >= workers)
            ? before
            : share(workers);
    held = share;
    return new Claim(
        new Hardware(device, share.cpus, false),
        takesProfiles ? SparkInternals.profile(context, share.cpus, share.perGpu) : null,
        heldRecently(() -> share.slots(executors()) >= workers));
  }

  /** Returns whether a condition has held within the time that an executor may take to come. */
  private BooleanSupplier heldRecently(BooleanSupplier condition) {
    var last = new AtomicLong(System.nanoTime());
    return () -> {
      long now = System.nanoTime();
      if (condition.getAsBoolean()) {
        last.set(now);
      }
      return now - last.get() <= arrivalWait.toNanos();
    };
  }

  private Share share(int workers) throws InterruptedException {
    if (least.slots(executors()) < workers) {
      LOG.warn("Waiting for executors that can hold {} workers", workers);
    }
    // Spark itself would take ten minutes to give up, and the job could not be cancelled meanwhile.
    await(EXECUTOR_WAIT, () -> least.slots(executors()) >= workers);
    List<Executor> present = executors();
    return Share.largest(present, least, workers)
        .map(share -> takesProfiles ? share : least)
        .orElseThrow(
            () ->
                new IllegalStateException(
                    "the fit has %d workers, but after %d minutes the executors have room for %d"
                        .formatted(workers, EXECUTOR_WAIT.toMinutes(), least.slots(present))));
  }

  /** An executor that has not come long after all the others is not waited for by every fit. */
  private boolean haveAllCome() {
    List<Executor> present = executors();
    long last = present.stream().mapToLong(Executor::since).reduce(context.startTime(), Math::max);
    Duration idle = capacity.awaited().isPresent() ? arrivalWait : IDLE_WAIT;
    return present.size() >= capacity.awaited().orElse(Integer.MAX_VALUE)
        || System.currentTimeMillis() - last >= idle.toMillis();
  }

  private long room(int count, Executor each) {
    return Math.max(count * least.slots(List.of(each)), least.slots(executors()));
  }

  private static void requireRoom(int asked, long room) {
    if (asked > room) {
      throw new BadInputException(
          "numWorkers is %d, but Spark has room for %d tasks at once; expected no more than that"
              .formatted(asked, room));
    }
  }

  private List<Executor> executors() {
    return SparkInternals.executors(context);
  }

  private boolean await(Duration limit, BooleanSupplier condition) throws InterruptedException {
    long deadline = System.nanoTime() + limit.toNanos();
    while (!condition.getAsBoolean()) {
      if (context.isStopped()) {
        throw new CancellationException("the fit was cancelled: Spark has stopped");
      }
      if (System.nanoTime() - deadline >= 0) {
        return false;
      }
      Thread.sleep(POLL_MILLIS);
    }
    return true;
  }
}
