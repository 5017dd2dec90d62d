package cortado.checks.gpu;

import static java.util.Objects.requireNonNull;

import cortado.checks.Census;
import cortado.ml.cli.demo.FashionMnist;
import cortado.runtime.exec.ExecutorRuntime;
import cortado.runtime.exec.Placement;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.sql.SparkSession;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Runs checks in one Spark session, from the unpacked GPU check in {@code cortado.check.home}. */
@Command(name = "SparkChecks")
final class SparkChecks implements Callable<Integer> {
  private static final Map<String, Check> CHECKS =
      Map.ofEntries(
          Map.entry("demo", new DemoCheck()),
          Map.entry("transform", new TransformCheck()),
          Map.entry("speed", new SpeedCheck()),
          Map.entry("feeding", new FeedingCheck()),
          Map.entry("precision", new PrecisionCheck()),
          Map.entry("transformers", new TransformersCheck()),
          Map.entry("sharing", new SharingCheck()),
          Map.entry("recovery", new RecoveryCheck()));

  @Option(names = "--device")
  String device = "cuda";

  @Option(names = "--small", description = "Use sizes that the stand-in can finish.")
  boolean small;

  @Option(names = "--cluster", description = "Use two executors that share the GPU.")
  boolean cluster;

  @Option(names = "--seconds", description = "The time limit of each check.")
  int seconds = 120;

  @Parameters(arity = "1..*", split = ",", paramLabel = "CHECK")
  List<String> names = List.of();

  private final CheckReport report = new CheckReport();

  public static void main(String[] arguments) {
    System.exit(new CommandLine(new SparkChecks()).execute(arguments));
  }

  @Override
  public Integer call() throws IOException {
    if (!CHECKS.keySet().containsAll(names)) {
      System.err.println("expected some of " + CHECKS.keySet() + ", not " + names);
      return 2;
    }
    boolean standIn =
        ExecutorRuntime.shared().describe(new Placement(device, 0, 1)).contains("stand-in");
    FashionMnist images = FashionMnist.load(System.err::println);
    try (SparkSession spark = session()) {
      for (String name : names) {
        Path scratch = Files.createTempDirectory("cortado-check-");
        try {
          run(name, new CheckContext(spark, device, standIn, !small, images, scratch));
        } finally {
          FileUtils.deleteDirectory(scratch.toFile());
        }
      }
    }
    return report.failures() == 0 ? 0 : 1;
  }

  private SparkSession session() throws IOException {
    return cluster
        ? SharedGpuCluster.start(Path.of(System.getProperty("cortado.check.home")))
        : SparkSession.builder()
            .master("local[*]")
            .config("spark.ui.enabled", false)
            .config("spark.driver.host", "127.0.0.1")
            .getOrCreate();
  }

  private void run(String name, CheckContext context) {
    System.out.println(name);
    int failures = report.failures();
    long start = System.nanoTime();
    var timer = new Timer(true);
    timer.schedule(new TimeLimit(), seconds * 1000L);
    try {
      requireNonNull(CHECKS.get(name)).run(context, report);
      Census.of(context.spark())
          .forEach(
              (jvm, census) -> {
                if (census.bytes() != 0) {
                  report.expect(false, jvm + " still holds " + census.bytes() + " bytes");
                }
              });
    } catch (Exception | LinkageError e) { // Scala throws SparkException without declaring it.
      report.expect(false, ExceptionUtils.getStackTrace(e));
    } finally {
      timer.cancel();
    }
    System.out.printf(
        "%s %s in %d s%n",
        name,
        report.failures() == failures ? "passed" : "FAILED",
        Duration.ofNanos(System.nanoTime() - start).toSeconds());
  }

  /** A GPU that hangs cannot be interrupted, so this shows where Cortado stands, and exits. */
  private final class TimeLimit extends TimerTask {
    @Override
    public void run() {
      report.expect(false, "no end after " + seconds + " s");
      Thread.getAllStackTraces().entrySet().stream()
          .filter(thread -> !thread.getKey().equals(Thread.currentThread()))
          .map(thread -> List.of(thread.getValue()))
          .filter(stack -> stack.stream().anyMatch(at -> at.getClassName().startsWith("cortado.")))
          .collect(
              Collectors.groupingBy(
                  stack -> stack.stream().limit(25).map(String::valueOf).toList(),
                  Collectors.counting()))
          .forEach(
              (stack, threads) -> {
                report.note("threads here: " + threads);
                stack.forEach(frame -> report.note("  at " + frame));
              });
      ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
      Runtime.getRuntime().halt(1);
    }
  }
}
