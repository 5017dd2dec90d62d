package cortado.ml.internal.distributed.worker;

import java.io.IOException;

/**
 * A worker's connection has ended, mostly because the fit has failed elsewhere or was cancelled.
 */
public final class ConnectionLost extends RuntimeException {
  private static final long serialVersionUID = 1;
  private final boolean byPeer;

  public ConnectionLost(IOException cause, boolean byPeer) {
    super(cause.getMessage(), cause);
    this.byPeer = byPeer;
  }

  /** Whether the driver was still there. */
  public boolean isByPeer() {
    return byPeer;
  }
}
