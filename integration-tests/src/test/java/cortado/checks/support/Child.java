package cortado.checks.support;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.TestDevices;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A finished child process. */
public record Child(int status, String out, String err) {
  /** The launcher of the JVM that runs the tests. */
  public static final String JAVA =
      Path.of(System.getProperty("java.home"), "bin", "java").toString();

  private static final Duration LIMIT = Duration.ofMinutes(3);

  /**
   * Runs a command from the checkout's root. An empty value removes a variable from the
   * environment.
   */
  public static Child run(Map<String, String> environment, Object... command)
      throws IOException, InterruptedException {
    Path out = Files.createTempFile("child-", ".out");
    Path err = Files.createTempFile("child-", ".err");
    var builder = new ProcessBuilder(Stream.of(command).map(Object::toString).toList());
    builder.environment().putAll(environment);
    builder.environment().values().removeIf(String::isEmpty);
    Process process =
        builder
            .directory(TestDevices.ROOT.toFile())
            .redirectOutput(out.toFile())
            .redirectError(err.toFile())
            .start();
    try {
      assertThat(process.waitFor(LIMIT.toSeconds(), TimeUnit.SECONDS))
          .as("%s ends in time", builder.command())
          .isTrue();
      return new Child(process.exitValue(), Files.readString(out), Files.readString(err));
    } finally {
      process.descendants().forEach(ProcessHandle::destroyForcibly);
      process.destroyForcibly();
      Files.delete(out);
      Files.delete(err);
    }
  }

  /** Runs the launcher on a host without the stand-in. */
  public static Child cortado(Object... arguments) throws IOException, InterruptedException {
    return run(
        withoutCuda(), Stream.concat(Stream.of("./cortado"), Stream.of(arguments)).toArray());
  }

  public static Map<String, String> withoutCuda() {
    return Map.of("LD_LIBRARY_PATH", "", "CUDA_VISIBLE_DEVICES", "-1");
  }

  /** Returns the standard output of a process that succeeded. */
  public String success() {
    assertThat(status).as("%s%s", out, err).isZero();
    return out;
  }
}
