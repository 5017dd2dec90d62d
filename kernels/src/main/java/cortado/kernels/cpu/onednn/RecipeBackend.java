package cortado.kernels.cpu.onednn;

import cortado.kernels.Backend;
import cortado.kernels.cpu.x86.NativeMemory;
import org.bytedeco.dnnl.dnnl_engine;
import org.bytedeco.dnnl.dnnl_stream;

/** What a {@link Recipe} needs of the backend that it runs on. */
public interface RecipeBackend extends Backend {
  dnnl_engine engine();

  /** Readies the calling thread for oneDNN and returns the stream. */
  dnnl_stream enter();

  /** Kernels run one at a time, so they all share one scratch area, which moves when it grows. */
  void reserveScratch(long bytes);

  NativeMemory scratch();

  ThreadPool pool();
}
