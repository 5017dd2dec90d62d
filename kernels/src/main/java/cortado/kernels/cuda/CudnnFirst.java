package cortado.kernels.cuda;

import cortado.kernels.Kernel;
import cortado.kernels.Op;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs an operation on cuDNN, with our own kernels in reserve. Most of cuDNN's functions cannot be
 * asked beforehand what they support, but one that refuses has queued nothing.
 */
final class CudnnFirst implements Kernel {
  private static final Logger LOG = LoggerFactory.getLogger(CudnnFirst.class);

  private final Op op;
  private final Plan cudnn;
  private final Plan own;
  private boolean refused;

  CudnnFirst(Op op, Plan cudnn, Plan own) {
    this.op = op;
    this.cudnn = cudnn;
    this.own = own;
  }

  @Override
  public void run() {
    if (!refused) {
      try {
        cudnn.run();
        return;
      } catch (Cudnn.Unsupported e) {
        refused = true;
        LOG.warn("Using Cortado's own GPU kernel for {}: {}", op, e.getMessage());
      }
    }
    own.run();
  }

  @Override
  public void close() {
    try (own) {
      cudnn.close();
    }
  }
}
