package cortado.ml.internal.distributed.worker;

import cortado.runtime.exec.Placement;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.TaskKilledException;
import org.jspecify.annotations.Nullable;

/**
 * Where an executor keeps a fit's shards and trainers between tasks. It is broadcast empty, so each
 * executor has one of its own, and Spark closes it when the broadcast is destroyed.
 *
 * <p>Workers may outnumber the slots, or move to another executor. A device therefore keeps no more
 * trainers than it has run at once, and so needs no more memory than if it kept none.
 */
public final class ShardCache implements AutoCloseable, Serializable {
  private static final long serialVersionUID = 1;

  /** One worker's shard, and any trainer that is fed from it. */
  public final class Entry implements AutoCloseable {
    public final ShuffledShard shard;
    private @Nullable RoundWorker worker;
    private @Nullable Placement placement;
    private boolean discarded;

    private Entry(ShuffledShard shard) {
      this.shard = shard;
    }

    /** Returns its trainer, which is opened unless it has one on that device. */
    RoundWorker worker(Placement wanted, Supplier<RoundWorker> opener) {
      if (!wanted.equals(placement)) {
        closeWorker();
      }
      makeRoom(this, wanted);
      if (worker == null) {
        worker = opener.get();
      }
      return worker;
    }

    /** Has it closed when its task ends. */
    public void discard() {
      discarded = true;
    }

    void closeWorker() {
      RoundWorker open = worker;
      worker = null;
      if (open != null) {
        open.close();
      }
    }

    @Override
    public void close() {
      try (shard) {
        closeWorker();
      }
    }
  }

  private final transient Map<Integer, Entry> idle = new HashMap<>();
  private final transient List<Entry> training = new ArrayList<>();
  private final transient Map<Placement, Long> mostAtOnce = new HashMap<>();
  private transient boolean closed;

  /**
   * Lends out a worker's shard, which is made if it is not here. It stays for the next task, unless
   * this one fails for a reason of its own.
   */
  public <T> T lend(int worker, Supplier<ShuffledShard> maker, Function<Entry, T> use) {
    Entry found = take(worker);
    Entry lent = found == null ? new Entry(maker.get()) : found;
    boolean sound = false;
    try {
      T result = use.apply(lent);
      sound = true;
      return result;
    } catch (TaskKilledException | ConnectionLost stopped) {
      lent.closeWorker();
      // An interrupt may have closed the shard's file.
      sound = !Thread.currentThread().isInterrupted();
      throw stopped;
    } finally {
      Entry spare = giveBack(worker, lent, sound && !lent.discarded);
      if (spare != null) {
        spare.close();
      }
    }
  }

  private synchronized @Nullable Entry take(int worker) {
    return idle.remove(worker);
  }

  /** Returns what is left over: a speculative copy of the task may have put its own there. */
  private synchronized @Nullable Entry giveBack(int worker, Entry entry, boolean stays) {
    training.remove(entry);
    // Spark also closes a broadcast that it evicts, and then never again.
    return stays && !closed ? idle.put(worker, entry) : entry;
  }

  /** Counts one more trainer as running on a device, and closes the idle ones that have no room. */
  private synchronized void makeRoom(Entry starting, Placement placement) {
    starting.placement = placement;
    training.add(starting);
    long running = training.stream().filter(entry -> placement.equals(entry.placement)).count();
    idle.values().stream()
        .filter(entry -> entry.worker != null && placement.equals(entry.placement))
        .skip(mostAtOnce.merge(placement, running, Math::max) - running)
        .forEach(Entry::closeWorker);
  }

  @Override
  public synchronized void close() {
    closed = true;
    idle.values().forEach(Entry::close);
    idle.clear();
  }

  /** A copy starts empty. */
  private Object readResolve() {
    return new ShardCache();
  }
}
