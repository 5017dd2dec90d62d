package cortado.kernels.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.Backend;
import cortado.kernels.Buffer;
import cortado.kernels.ChildJvm;
import cortado.kernels.DataType;
import cortado.kernels.Device;
import cortado.kernels.Memory;
import cortado.kernels.Op;
import cortado.kernels.Resources;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.kernels.TestDevices;
import java.nio.file.Path;
import org.bytedeco.javacpp.SizeTPointer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The heap's size does not limit the memory of the {@code cpu} device. */
class SmallHeapTest {
  private static final int FLOATS = 1 << 26;

  @Test
  void javaCppStillAllocatesBesideEightTimesTheHeap(@TempDir Path folder) throws Exception {
    TestDevices.requireUsable("cpu");
    assertThat(ChildJvm.run(ChildJvm.of(SmallHeapTest.class, "-Xmx32m"), folder))
        .contains("allocated 1");
  }

  public static void main(String[] arguments) {
    try (var resources = new Resources()) {
      Device device = resources.add(CpuDevice.open());
      Backend backend = resources.add(device.open(1));
      Memory memory = resources.add(device.allocate("ones", (long) Float.BYTES * FLOATS));
      Tensor ones = Tensor.of(Buffer.over("ones", DataType.FLOAT32, memory), 0, Shape.of(FLOATS));
      resources.add(backend.prepare(new Op.Fill(1, ones), Backend.Engine.FASTEST)).run();
      // Preparing a product with fixed weights allocates this way.
      try (var size = new SizeTPointer(1)) {
        System.out.println("allocated " + size.capacity());
      }
    }
  }
}
