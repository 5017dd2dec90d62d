package cortado.kernels.cuda.driver;

import cortado.kernels.Resources;
import jcuda.driver.CUgraph;
import jcuda.driver.CUgraphExec;
import jcuda.driver.CUstream;
import jcuda.driver.CUstreamCaptureMode;
import jcuda.driver.JCudaDriver;

/** Recorded work that one call replays. It keeps the addresses and numbers that it was given. */
public final class CudaGraph implements AutoCloseable {
  private final CUgraphExec handle = new CUgraphExec();
  private final CUstream stream;

  /** Records, without running it, what {@code work} queues on a stream and on any that join it. */
  public CudaGraph(CUstream stream, Runnable work) {
    this.stream = stream;
    var recording = new CUgraph();
    // Other tasks' threads go on allocating and waiting meanwhile.
    Driver.check(
        JCudaDriver.cuStreamBeginCapture(
            stream, CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL),
        "recording a graph");
    try (var cleanup = new Resources()) {
      int status;
      try {
        work.run();
      } finally {
        status = JCudaDriver.cuStreamEndCapture(stream, recording);
        if (status == 0) {
          cleanup.onClose(
              () -> Driver.check(JCudaDriver.cuGraphDestroy(recording), "destroying a graph"));
        }
      }
      Driver.check(status, "recording a graph");
      Driver.check(JCudaDriver.cuGraphInstantiate(handle, recording, 0L), "building a graph");
    }
  }

  public void launch() {
    Driver.check(JCudaDriver.cuGraphLaunch(handle, stream), "launching a graph");
  }

  /** A launch that is under way finishes first. */
  @Override
  public void close() {
    Driver.check(JCudaDriver.cuGraphExecDestroy(handle), "destroying a graph");
  }
}
