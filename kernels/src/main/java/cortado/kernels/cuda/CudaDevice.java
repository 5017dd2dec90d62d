package cortado.kernels.cuda;

import cortado.kernels.Device;
import cortado.kernels.DeviceException;

/** An NVIDIA GPU. */
public final class CudaDevice {
  private CudaDevice() {}

  /** Opens a GPU, or throws {@link DeviceException} with the reason. */
  public static Device open(int gpu) {
    throw new DeviceException("this build has no cuda backend for GPU " + gpu);
  }
}
