package cortado.kernels.cpu;

import static cortado.kernels.Layout.CHANNELS_LAST;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import cortado.kernels.Backend;
import cortado.kernels.Buffer;
import cortado.kernels.ChildJvm;
import cortado.kernels.Device;
import cortado.kernels.Kernel;
import cortado.kernels.Op;
import cortado.kernels.OpTestCase;
import cortado.kernels.Shape;
import cortado.kernels.Slide;
import cortado.kernels.TestDevices;
import cortado.kernels.registry.Devices;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Weight gradients, which oneDNN divides among its threads beforehand, are right whatever limits
 * OpenMP. It reads its settings once, so each case has a JVM of its own.
 */
@Timeout(120)
class OpenMpTest {
  private static final int WANTED_THREADS = 4;

  @TempDir Path folder;

  @BeforeEach
  void needsLibgomp() {
    TestDevices.requireUsable("cpu");
    Assumptions.assumeTrue(Platform.isLinux(), "the settings are those of Linux's OpenMP");
  }

  /** With an affinity mask of one core, OpenMP's dynamic adjustment always gives one thread. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          OMP_THREAD_LIMIT=1                             | 4 | 1
          OMP_THREAD_LIMIT=3                             | 4 | 3
          OMP_MAX_ACTIVE_LEVELS=0                        | 4 | 1
          OMP_DYNAMIC=true taskset -c CORE               | 4 | 4
          OMP_NUM_THREADS=1,3 OMP_MAX_ACTIVE_LEVELS=2    | 4 | 4
          OMP_PROC_BIND=true                             | 2 | 2
          taskset -c CORE                                |   | 1
          """)
  void gradientsAreRightAndTheThreadCountIsTrue(String settings, Integer processors, int threads)
      throws Exception {
    String core =
        Files.readString(Path.of("/proc/self/status"))
            .replaceFirst("(?s).*Cpus_allowed_list:\\s*(\\d+).*", "$1");
    // The JVM reports a container's CPU quota in the same way.
    ProcessBuilder child =
        processors == null
            ? ChildJvm.of(Tasks.class)
            : ChildJvm.of(Tasks.class, "-XX:ActiveProcessorCount=" + processors);
    child.command().addAll(0, List.of(("env " + settings.replace("CORE", core)).split(" ")));

    assertThat(ChildJvm.run(child, folder).lines())
        .contains("right on threads: " + List.of(threads, threads));
  }

  /** Two tasks at once, on threads where another library also sets OpenMP's thread count. */
  static final class Tasks {
    public static void main(String[] arguments) {
      List<CompletableFuture<Integer>> tasks =
          Stream.generate(
                  () -> CompletableFuture.supplyAsync(Tasks::run, task -> new Thread(task).start()))
              .limit(2)
              .toList();
      System.out.println(
          "right on threads: " + tasks.stream().map(CompletableFuture::join).toList());
    }

    private static int run() {
      try (Device cpu = Devices.openExactly("cpu", 0);
          Device portable = Devices.openExactly("portable", 0);
          Backend backend = cpu.open(WANTED_THREADS)) {
        compare(cpu, portable);
        return backend.threads();
      }
    }

    private static void compare(Device cpu, Device portable) {
      var testCase = new OpTestCase(1);
      addWeightGradient(testCase, 32, 32, new Slide(3, 1, 0, 1));
      addWeightGradient(testCase, 16, 2, new Slide(3, 1, 0, 2));
      addWeightGradient(testCase, 16, 1, Slide.NONE);
      Map<Buffer, float[]> expected = testCase.expected(portable);
      testCase.assertClose(
          "alone", testCase.run(cpu, WANTED_THREADS, Backend.Engine.FASTEST), expected);
      testCase.assertClose(
          "beside another library",
          testCase.run(
              cpu,
              WANTED_THREADS,
              backend -> op -> disturbed(backend.prepare(op, Backend.Engine.FASTEST))),
          expected);
    }

    private static Kernel disturbed(Kernel kernel) {
      NativeLibrary gomp = NativeLibrary.getInstance("libgomp.so.1");
      return new Kernel() {
        @Override
        public void run() {
          gomp.getFunction("omp_set_num_threads").invokeVoid(new Object[] {1});
          gomp.getFunction("omp_set_dynamic").invokeVoid(new Object[] {1});
          kernel.run();
        }

        @Override
        public void close() {
          kernel.close();
        }
      };
    }

    private static void addWeightGradient(
        OpTestCase testCase, int channels, int groups, Slide slide) {
      int side = 12 - (slide.kernel() - 1) * slide.dilation();
      testCase.ops.add(
          new Op.ConvolutionWeightGradient(
              new Op.Filter(Slide.NONE, slide, slide, groups),
              testCase.input(Shape.of(8, channels, 1, 12, 12), CHANNELS_LAST),
              testCase.input(Shape.of(8, 32, 1, side, side), CHANNELS_LAST),
              testCase.output(32, channels / groups, 1, slide.kernel(), slide.kernel()),
              testCase.output(32)));
    }
  }
}
