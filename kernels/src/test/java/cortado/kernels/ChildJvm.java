package cortado.kernels;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Runs a test's main class in a JVM of its own. */
public final class ChildJvm {
  private static final int LIMIT_SECONDS = 100;

  private ChildJvm() {}

  /** The caller may add to the command and to its environment. */
  public static ProcessBuilder of(Class<?> main, String... options) {
    var builder =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            TestDevices.QUICK_JVM);
    builder.command().addAll(List.of(options));
    builder.command().addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
    return builder;
  }

  /** Returns what it prints, by way of a file in the folder. It has to succeed. */
  public static String run(ProcessBuilder builder, Path folder)
      throws IOException, InterruptedException {
    Path log = folder.resolve("output.txt");
    Process process = builder.redirectErrorStream(true).redirectOutput(log.toFile()).start();
    try {
      assertThat(process.waitFor(LIMIT_SECONDS, TimeUnit.SECONDS)).as("ends in time").isTrue();
      String output = Files.readString(log);
      assertThat(process.exitValue()).as(output).isZero();
      return output;
    } finally {
      process.destroyForcibly();
    }
  }
}
