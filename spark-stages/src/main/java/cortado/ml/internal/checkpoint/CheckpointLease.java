package cortado.ml.internal.checkpoint;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/**
 * A fit in this JVM that will use a checkpoint folder. Those of a CrossValidator share one, and
 * none knows which files are its own before it has read its rows.
 */
public final class CheckpointLease implements AutoCloseable {
  private static final Set<CheckpointLease> ALL = ConcurrentHashMap.newKeySet();

  private final String folder;
  private volatile String id = "";

  public CheckpointLease(String folder) {
    this.folder = folder;
    ALL.add(this);
  }

  String folder() {
    return folder;
  }

  void identify(String id) {
    this.id = id;
  }

  /** Whether every fit that uses this folder has said who it is. */
  boolean areAllKnown() {
    return ALL.stream().noneMatch(other -> other.folder.equals(folder) && other.id.isEmpty());
  }

  static Set<String> ids() {
    return ALL.stream().map(lease -> lease.id).collect(Collectors.toSet());
  }

  @Override
  public void close() {
    ALL.remove(this);
  }
}
