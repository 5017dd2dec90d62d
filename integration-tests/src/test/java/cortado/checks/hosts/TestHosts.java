package cortado.checks.hosts;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import cortado.checks.support.Background;
import cortado.checks.support.Child;
import cortado.kernels.TestDevices;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * Hosts in namespaces of their own, with a Spark distribution and the one jar. All that runs on
 * them ends when this closes or its JVM dies. Their logs stay in {@code target/hosts}.
 */
final class TestHosts implements AutoCloseable {
  static final Path TOOLS =
      Path.of(
          System.getenv()
              .getOrDefault(
                  "CORTADO_TOOLS", System.getProperty("user.home") + "/.cache/cortado/tools"));
  static final Path SPARK = TOOLS.resolve("pyspark/lib/python3.12/site-packages/pyspark");
  static final Path JAR = TestDevices.ROOT.resolve("spark-stages/target/cortado.jar");
  static final Path PROGRAMS =
      TestDevices.ROOT.resolve("integration-tests/target/cortado-checks.jar");

  /** The hosts' scratch folder, which is in memory and theirs alone. */
  static final String SCRATCH = "/run/tmp";

  private static final Path NETWORK = TestDevices.ROOT.resolve("integration-tests/hosts/network");
  private static final Path LOGS = TestDevices.ROOT.resolve("integration-tests/target/hosts");
  private static final int LIMIT_SECONDS = 200;

  /** Classes stay verified, which is how a clash with Hadoop's libraries would show. */
  private static final String JAVA_OPTIONS =
      "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC -XX:-UsePerfData"
          + " -Djava.io.tmpdir="
          + SCRATCH;

  /** A running program. Its standard error goes to the log. */
  record Program(Process process, BufferedReader out, Path log) {
    void tell(String line) {
      new PrintStream(process.getOutputStream(), true, UTF_8).println(line);
    }

    String nextLine() throws Exception {
      CompletableFuture<String> line = Background.start(() -> out.lines().findFirst().orElse(""));
      String text = line.completeOnTimeout("", LIMIT_SECONDS, TimeUnit.SECONDS).get();
      assertThat(text).as(this::lastWords).isNotEmpty();
      return text;
    }

    void awaitSuccess() throws InterruptedException {
      assertThat(process.waitFor(LIMIT_SECONDS, TimeUnit.SECONDS) && process.exitValue() == 0)
          .as(this::lastWords)
          .isTrue();
    }

    private String lastWords() {
      String text = org.assertj.core.util.Files.contentOf(log.toFile(), UTF_8);
      return log + " ends:\n" + text.substring(Math.max(text.length() - 10_000, 0));
    }
  }

  private final Program network;
  private final String pid;
  private final Map<String, String> environment = new HashMap<>();

  /** {@code settings} is the folder for {@code spark-defaults.conf} and Hadoop's files. */
  TestHosts(Path settings, List<String> names) throws Exception {
    environment.putAll(Child.withoutCuda());
    environment.put("JAVA_HOME", System.getProperty("java.home"));
    environment.put("JAVA_TOOL_OPTIONS", JAVA_OPTIONS);
    environment.put("SPARK_HOME", SPARK.toString());
    environment.put("SPARK_CONF_DIR", settings.toString());
    environment.put("HADOOP_CONF_DIR", settings.toString());
    environment.put("SPARK_LOCAL_IP", "");
    environment.put("PATH", SPARK.resolve("bin") + ":" + System.getenv("PATH"));
    Files.createDirectories(LOGS);
    network = launch("network", List.of(NETWORK, "up"), names.toArray());
    pid = network.nextLine();
  }

  /** Skips the calling tests, with the reason, unless this run can have such hosts. */
  static void require() throws IOException, InterruptedException {
    TestDevices.require(
        !"slow".equals(System.getProperty("cortado.leftOut")) && Files.exists(JAR),
        "tests on several hosts take minutes; run .ci/install and mvn -Pslow,bundle verify");
    TestDevices.require(Files.exists(SPARK), "there is no Spark distribution; run .ci/install");
    Child trial = Child.run(Map.of(), "sh", "-c", "\"$0\" up trial </dev/null", NETWORK);
    TestDevices.require(
        trial.status() == 0,
        "test hosts need Linux's user namespaces and iproute2: " + trial.err());
  }

  /** Starts a program on a host, and gives its log that name. */
  Program start(String log, String host, Object... command) throws IOException {
    return launch(log, List.of(NETWORK, "on", pid, host), command);
  }

  /** Runs a shell's line on a host or the switch, and returns what it prints. */
  String run(String host, String line) throws IOException, InterruptedException {
    return Child.run(environment, NETWORK, "on", pid, host, "bash", "-ec", line).success().strip();
  }

  private Program launch(String name, List<Object> prefix, Object... command) throws IOException {
    var builder =
        new ProcessBuilder(
            Stream.concat(prefix.stream(), Stream.of(command)).map(Object::toString).toList());
    builder.environment().putAll(environment);
    builder.environment().values().removeIf(String::isEmpty);
    Path log = LOGS.resolve(name + ".log");
    Process process = builder.directory(LOGS.toFile()).redirectError(log.toFile()).start();
    return new Program(process, process.inputReader(UTF_8), log);
  }

  @Override
  public void close() throws IOException {
    network.process.getOutputStream().close();
    assertThat(network.process.onExit()).succeedsWithin(LIMIT_SECONDS, TimeUnit.SECONDS);
  }
}
