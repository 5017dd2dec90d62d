package cortado.kernels;

import cortado.kernels.cpu.x86.Routine;
import cortado.kernels.registry.Devices;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Assumptions;

/** Opens devices for tests, and skips a test, with the reason, where this machine lacks a tool. */
public final class TestDevices {
  public static final String ALL = "cortado.kernels.TestDevices#names";
  public static final Path ROOT = Path.of(System.getProperty("cortado.root"));

  /** The argument that makes a child JVM start sooner. */
  public static final String QUICK_JVM = "@" + ROOT.resolve(".mvn/quick.options");

  private TestDevices() {}

  public static List<String> names() {
    return Devices.NAMES;
  }

  /** Fresh memory from this device is full of NaN, so that reading it before writing it shows. */
  public static Device open(String name) {
    try {
      return new Poisoned(Devices.openExactly(name, 0));
    } catch (DeviceException e) {
      require(false, e.getMessage() + whyNoStandIn(name));
      throw e;
    }
  }

  public static void requireUsable(String name) {
    open(name).close();
  }

  /** Whether {@code cpu} gains from int8, and so rounds in it. */
  public static boolean cpuRoundsInInt8() {
    requireUsable("cpu");
    return Routine.HAS_BYTE_PRODUCTS
        || Routine.HAS_BFLOAT16
        || (Routine.USABLE && !Routine.HAS_WIDE_VECTORS);
  }

  public static void require(boolean present, String reason) {
    if (!present && Boolean.getBoolean("cortado.noSkips")) {
      throw new AssertionError("this run allows no skipped test: " + reason);
    }
    Assumptions.assumeTrue(present, reason);
  }

  /** Runs an action with a system property set. */
  public static void withProperty(String key, String value, Runnable action) {
    System.setProperty(key, value);
    try {
      action.run();
    } finally {
      System.clearProperty(key);
    }
  }

  private static String whyNoStandIn(String name) {
    Path note = ROOT.resolve("kernels/target/stand-in/missing.txt");
    try {
      return name.equals("cuda") && Files.exists(note) ? "; " + Files.readString(note).strip() : "";
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static final class Poisoned implements Device {
    private final Device device;
    private final Backend filler;

    Poisoned(Device device) {
      this.device = device;
      filler = device.open(1);
    }

    @Override
    public synchronized Memory allocate(String owner, long bytes) {
      Memory memory = device.allocate(owner, bytes);
      int floats = (int) (bytes / Float.BYTES);
      if (floats > 0) {
        Tensor all = Tensor.of(Buffer.over(owner, memory), 0, Shape.of(floats));
        try (Kernel fill = filler.prepare(new Op.Fill(Float.NaN, all), Backend.Engine.FASTEST)) {
          fill.run();
          filler.synchronize();
        }
      }
      return memory;
    }

    @Override
    public String name() {
      return device.name();
    }

    @Override
    public String description() {
      return device.description();
    }

    @Override
    public long bytesInUse() {
      return device.bytesInUse();
    }

    @Override
    public long freeBytes() {
      return device.freeBytes();
    }

    @Override
    public Optional<Memory> adopt(ByteBuffer values) {
      return device.adopt(values);
    }

    @Override
    public Backend open(int threads) {
      return device.open(threads);
    }

    @Override
    public void close() {
      filler.close();
      device.close();
    }
  }
}
