package cortado.kernels.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.Backend;
import cortado.kernels.Buffer;
import cortado.kernels.ChildJvm;
import cortado.kernels.Device;
import cortado.kernels.DeviceException;
import cortado.kernels.Kernel;
import cortado.kernels.Op;
import cortado.kernels.OpTestCase;
import cortado.kernels.OpTestCases;
import cortado.kernels.Precision;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.kernels.cuda.exec.CudaBackend;
import cortado.kernels.cuda.exec.LaunchPlan;
import cortado.kernels.cuda.launches.Structs;
import cortado.kernels.registry.Devices;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * What needs a JVM of its own: missing libraries, and failures that last as long as the process.
 */
public final class CudaScenario {

  private CudaScenario() {}

  /**
   * Runs {@link #main} with {@code folder/tmp} for temporary files, and returns what it printed.
   */
  public static String run(Path folder, Map<String, String> environment, String... arguments)
      throws IOException, InterruptedException {
    ProcessBuilder builder =
        ChildJvm.of(
            CudaScenario.class,
            "-Djava.io.tmpdir=" + Files.createDirectories(folder.resolve("tmp")));
    builder.command().addAll(List.of(arguments));
    builder.environment().putAll(environment);
    return ChildJvm.run(builder, folder);
  }

  public static void main(String[] arguments) throws IOException {
    switch (arguments[0]) {
      case "open" -> open();
      case "open-on" -> {
        System.setProperty(arguments[1], arguments[2]);
        tryCuda("first");
      }
      case "copy" -> copy(Integer.parseInt(arguments[1]), Integer.parseInt(arguments[2]));
      case "find" -> Stream.of(arguments).skip(1).forEach(CudaScenario::find);
      case "attend" -> attend();
      case "fault" -> fault(arguments[1], arguments[2]);
      default -> throw new IllegalArgumentException(arguments[0]);
    }
  }

  private static void open() {
    tryCuda("first");
    tryCuda("second");
    try (Device device = Devices.open("auto", 0)) {
      System.out.println("auto: " + device.name());
    }
  }

  private static void tryCuda(String attempt) {
    try (Device device = Devices.open("cuda", 0)) {
      System.out.println(attempt + " opened: " + device.description());
    } catch (DeviceException e) {
      System.out.println(attempt + " failed: " + e.getMessage());
    }
  }

  /** Runs attentions, some of which would suit tensor cores, with bfloat16 allowed. */
  private static void attend() {
    try (Device device = CudaDevice.open(0);
        Device portable = Devices.open("portable", 0)) {
      for (int seed = 0; seed < 6; seed++) {
        OpTestCase testCase = OpTestCases.ATTENTION.draw(seed);
        var got =
            testCase.run(
                device,
                1,
                backend ->
                    op -> {
                      backend.allow(Precision.BF16);
                      assertThat(backend.bfloat16Operands(op, Backend.Engine.FASTEST).allowed())
                          .isEmpty();
                      return backend.prepare(op, Backend.Engine.FASTEST);
                    });
        testCase.assertClose("seed " + seed, got, testCase.expected(portable));
      }
    }
    System.out.println("agrees in floats");
  }

  private static void find(String address) {
    try (Device device = Devices.open("cuda", Devices.gpuNumber(address))) {
      System.out.println(address + " is " + device.description());
    } catch (DeviceException e) {
      System.out.println(address + " failed: " + e.getMessage());
    }
  }

  /** Has the stand-in kill the context, at the next call of the driver's or of cuDNN's. */
  private static void fault(String place, String status) throws IOException {
    Devices.whenGpuIsLost(cause -> System.out.println("told: " + cause));
    Device device = CudaDevice.open(0);
    var bench = new Bench(device);
    Op op = new Op.Softmax(bench.input(2, 3, 1), bench.output(2, 3, 1));
    Kernel kernel = bench.prepare(op, Backend.Engine.FASTEST);
    System.out.println("lost before: " + device.isLost());
    Files.writeString(Path.of(System.getenv("STAND_IN_FAULTS"), place), status);
    report(
        "work",
        () -> {
          kernel.run();
          bench.backend.synchronize();
        });
    System.out.println("lost after: " + device.isLost());
    report("allocating", () -> device.allocate("test", 1));
    report("auto", () -> Devices.open("auto", 1));
  }

  private static void report(String name, Runnable work) {
    try {
      work.run();
      System.out.println(name + " succeeded");
    } catch (DeviceException e) {
      System.out.println(name + " threw " + e);
    }
  }

  /** Has a kernel copy 1,000 floats between allocations of the given sizes. */
  private static void copy(int from, int to) {
    try (Device device = CudaDevice.open(0);
        Bench bench = new Bench(device)) {
      Tensor x = bench.input(from);
      Tensor y = bench.output(to);
      Tensor claimed = Tensor.of(new Buffer("claimed"), 0, Shape.of(1000));
      int[] walk = Structs.walk(claimed, claimed, claimed);
      LaunchPlan.write(
              (CudaBackend) bench.backend,
              new Op.Copy(y, y),
              plan -> plan.launch("copy", 1, walk, x, y))
          .run();
      System.out.println("queued");
      bench.backend.synchronize();
      System.out.println("finished");
    } catch (DeviceException e) {
      System.out.println("failed: " + e.getMessage());
    }
  }
}
