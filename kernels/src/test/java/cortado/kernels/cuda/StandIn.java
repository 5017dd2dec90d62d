package cortado.kernels.cuda;

import com.sun.jna.Library;
import com.sun.jna.Native;
import cortado.kernels.Device;
import cortado.kernels.TestDevices;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Assumptions;

/** The controls of the stand-in's cuDNN. */
public interface StandIn extends Library {
  Path LIBRARIES = TestDevices.ROOT.resolve("kernels/target/stand-in/lib");

  long standInComputations();

  long standInLiveDescriptors();

  void standInRefuseNextComputation();

  /** The counts that the stand-in's driver keeps. */
  interface Counts extends Library {
    long standInGraphLaunches();

    /** Kernels and copies outside graphs. */
    long standInOtherWork();

    long standInWaits();

    long standInTimings();
  }

  static Counts counts() {
    require();
    return Native.load("libcuda.so.1", Counts.class);
  }

  /** Skips the test unless the cuda device is the stand-in. */
  static StandIn require() {
    try (Device device = TestDevices.open("cuda")) {
      Assumptions.assumeTrue(
          device.description().contains("stand-in"), "this test needs the stand-in, not a GPU");
    }
    int lazyAndLocal = 1;
    return Native.load("libcudnn.so.9", StandIn.class, Map.of(OPTION_OPEN_FLAGS, lazyAndLocal));
  }
}
