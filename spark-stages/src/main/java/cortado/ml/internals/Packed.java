package cortado.ml.internals;

import cortado.runtime.ScoringTask;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * A scoring task in a form that any of Spark's serialisers can broadcast. Kryo cannot read records.
 */
public final class Packed implements Serializable {
  private static final long serialVersionUID = 1;

  private final byte[] bytes;
  private transient @Nullable ScoringTask task;

  public Packed(ScoringTask task) {
    bytes = Internals.toBytes(task);
    this.task = task;
  }

  /** An executor unpacks it once. */
  synchronized ScoringTask task() {
    ScoringTask unpacked = task == null ? Internals.fromBytes(bytes, ScoringTask.class) : task;
    task = unpacked;
    return unpacked;
  }
}
