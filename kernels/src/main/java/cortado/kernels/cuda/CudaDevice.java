package cortado.kernels.cuda;

import cortado.kernels.Device;
import cortado.kernels.Resources;
import cortado.kernels.cuda.driver.GpuAddresses;
import cortado.kernels.cuda.driver.Libraries;
import cortado.kernels.cuda.driver.StickyError;
import cortado.kernels.cuda.exec.Gpu;
import java.util.function.Consumer;

/** The way into the cuda backend. It mentions no class of JCuda's, so it loads on any host. */
public final class CudaDevice {
  private CudaDevice() {}

  /**
   * Opens a GPU, or throws a {@code DeviceException} that says what is missing and how to get it.
   */
  public static Device open(int gpu) {
    StickyError.requireNone();
    Libraries.load();
    Resources resources = new Resources();
    return resources.orClose(() -> new Gpu(gpu, new LaunchPlans(), resources));
  }

  /** See {@code Devices.gpuNumber}. */
  public static int number(String address) {
    return GpuAddresses.ordinal(address);
  }

  /** See {@code Devices.whenGpuIsLost}. */
  public static void whenLost(Consumer<String> reaction) {
    StickyError.whenRaised(reaction);
  }
}
