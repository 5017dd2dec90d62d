package cortado.runtime.exec;

import cortado.kernels.Memory;
import cortado.kernels.Resources;
import cortado.runtime.data.Batch;
import cortado.runtime.data.Feed;
import cortado.runtime.data.Field;
import cortado.runtime.data.Intake;
import cortado.runtime.data.Shard;
import cortado.runtime.program.Net;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Supplies a trainer with batches of a shard. A second thread prepares the next batch while the
 * last is computed on, in one of two Arrow batches that a CPU's kernels then read in place. If the
 * rows will be used again and a GPU has room for them, they move there instead.
 */
public final class BatchFeed implements AutoCloseable {
  /**
   * An Arrow batch, and the intake whose buffers hold what is made of it.
   *
   * @param inPlace the columns that the device reads where they are, by name
   */
  private record Staging(Batch batch, Intake intake, Map<String, Memory> inPlace) {}

  private record Prepared(long number, Staging staging, List<List<Feed>> groups, long key) {}

  private final Resources resources;
  private final Trainer trainer;
  private final Shard shard;
  private final LongFunction<int[]> rowsOf;
  private final long end;
  private final List<Staging> stagings;
  private final ExecutorService prefetcher;
  private long loads;
  private @Nullable Future<Prepared> next;
  private @Nullable ResidentRows resident;

  BatchFeed(
      Resources resources,
      Trainer trainer,
      Shard shard,
      Supplier<Batch> batches,
      LongFunction<int[]> rowsOf,
      long end) {
    this.resources = resources;
    this.trainer = trainer;
    this.shard = shard;
    this.rowsOf = rowsOf;
    this.end = end;
    stagings = Stream.generate(() -> staging(resources.add(batches.get()))).limit(2).toList();
    prefetcher =
        Executors.newSingleThreadExecutor(
            new DefaultThreadFactory("cortado-feed", /* daemon= */ true));
    resources.onClose(this::stopPrefetcher);
  }

  /** Hands the trainer the rows of its next batch, as {@link Trainer#load} would. */
  public void load() {
    load(trainer.learner().batches());
  }

  /** Hands the trainer the batch of that number, which is ready if it follows the last one. */
  public void load(long number) {
    if (resident != null) {
      trainer.load(trainer.random(number).nextLong(), List.of());
      resident.load(rowsOf.apply(number));
      return;
    }
    Prepared ahead = next == null ? null : await(next);
    next = null;
    Prepared prepared = ahead != null && ahead.number == number ? ahead : prepare(number);
    // After one step, the net has taken the memory that it needs.
    if (++loads == 2 && (end - number) * prepared.staging.batch.capacity() > 2L * shard.rows()) {
      Staging other = stagings.get((int) ((number + 1) % 2));
      resident = ResidentRows.of(trainer, shard, other.batch, other.intake, resources);
    }
    if (resident == null && number + 1 < end) {
      next = prefetcher.submit(() -> prepare(number + 1));
    }
    if (prepared.staging.inPlace.isEmpty()) {
      trainer.load(prepared.key, prepared.groups);
      return;
    }
    trainer.load(prepared.key, List.of());
    Net net = trainer.learner().net();
    for (Feed feed : prepared.groups.get(0)) {
      Memory memory = prepared.staging.inPlace.get(feed.name());
      if (memory == null) {
        feed.load(net);
      } else {
        net.lend(feed.name(), feed.values().shape(), memory);
      }
    }
  }

  private Prepared prepare(long number) {
    Staging staging = stagings.get((int) (number % 2));
    int[] rows = rowsOf.apply(number);
    shard.gather(rows, 0, rows.length, staging.batch);
    SplittableRandom random = trainer.random(number);
    long key = random.nextLong();
    return new Prepared(
        number,
        staging,
        staging.intake.prepare(staging.batch, trainer.groups(staging.batch), random),
        key);
  }

  private Staging staging(Batch batch) {
    Intake intake = trainer.newIntake();
    Map<String, Memory> inPlace = new HashMap<>();
    for (int column = 0; column < batch.fields().size(); column++) {
      Field field = batch.fields().get(column);
      if (intake.passesOn(column, field)) {
        trainer.device().adopt(batch.room(column)).ifPresent(own -> inPlace.put(field.name(), own));
      }
    }
    return new Staging(batch, intake, inPlace);
  }

  private static Prepared await(Future<Prepared> pending) {
    try {
      return pending.get();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("the worker was interrupted");
    } catch (ExecutionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
    }
  }

  /**
   * Even an interrupted task waits, because the prefetcher may be writing to memory that is about
   * to go.
   */
  private void stopPrefetcher() {
    CompletableFuture.runAsync(() -> {}, prefetcher).join();
    prefetcher.shutdown();
  }

  /** The trainer needs other rows before it learns again. */
  @Override
  public void close() {
    resources.close();
  }
}
