package cortado.kernels.cuda;

import cortado.kernels.DeviceException;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUresult;
import jcuda.driver.CUstream;
import jcuda.driver.JCudaDriver;

/** What every caller of CUDA's driver needs. */
final class Driver {
  private Driver() {}

  /** The failure of queued work shows in whichever call comes next. */
  static void check(int status, String doing) {
    if (status != CUresult.CUDA_SUCCESS) {
      throw new DeviceException(
          "CUDA failed while %s: %s (%d)".formatted(doing, CUresult.stringFor(status), status));
    }
  }

  static void await(CUstream stream) {
    check(JCudaDriver.cuStreamSynchronize(stream), "running queued work");
  }

  static CUdeviceptr pointer(long address) {
    return new CUdeviceptr().withByteOffset(address);
  }
}
