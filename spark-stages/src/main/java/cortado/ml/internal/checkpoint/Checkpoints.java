package cortado.ml.internal.checkpoint;

import cortado.runtime.layout.StateLayout;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;

/** Where a fit's snapshots outlive its driver. */
public interface Checkpoints {
  Checkpoints NONE =
      new Checkpoints() {
        @Override
        public Snapshot resumeOr(Snapshot first, SnapshotStore store) {
          return first;
        }

        @Override
        public void save(Snapshot snapshot, boolean last) {}
      };

  /** A folder without a name means that there are no checkpoints. */
  static Checkpoints in(
      CheckpointLease lease,
      Configuration hadoop,
      Supplier<Map<String, String>> identity,
      StateLayout layout,
      Consumer<String> notes) {
    return lease.folder().isEmpty()
        ? NONE
        : new CheckpointFolder(lease, hadoop, identity.get(), layout, notes);
  }

  /** Returns the snapshot that an earlier run of the same fit left, or else {@code first}. */
  Snapshot resumeOr(Snapshot first, SnapshotStore store) throws InterruptedException;

  /** A failure becomes a note: the fit is worth more than its checkpoint. */
  void save(Snapshot snapshot, boolean last);
}
