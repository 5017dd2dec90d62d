package cortado.checks.hosts;

import static cortado.checks.hosts.SteeredDriver.EPOCH_STEPS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertLinesMatch;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Faults on a standalone cluster of four hosts: the master with the driver, and three workers. Each
 * fault comes after a fit's first epoch, and must leave the weights as they would have been.
 */
@Tag("hosts")
class HostsTest {
  private static final String MASTER = "master";
  private static final List<String> WORKERS = List.of("worker1", "worker2", "worker3");
  private static final String URL = "spark://master:7077";
  private static final int TIMEOUT = 5;
  private static final String RESTARTED = "Restarted from step " + EPOCH_STEPS + ", because ";
  private static final String STALLED = RESTARTED + "no worker made progress for 5 seconds.*";
  private static final String HUNG = "Had executor \\d+ replaced: a worker's task hangs";
  private static final ObjectMapper JSON = new ObjectMapper();

  @TempDir static Path settings;
  private static TestHosts hosts;
  private static TestHosts.Program driver;
  private static FitOutcome undisturbed;

  @BeforeAll
  static void start() throws Exception {
    TestHosts.require();
    Files.writeString(
        settings.resolve("spark-defaults.conf"),
        """
        spark.ui.enabled false
        spark.executor.heartbeatInterval 1s
        spark.scheduler.maxRegisteredResourcesWaitingTime 2min
        spark.blockManager.port 7100
        spark.shuffle.io.connectionTimeout 10s
        spark.shuffle.io.maxRetries 0
        spark.plugins %s
        %s %s
        """
            .formatted(TaskHanger.class.getName(), TaskHanger.FOLDER, TestHosts.SCRATCH));
    hosts = new TestHosts(settings, List.of(MASTER, "worker1", "worker2", "worker3"));
    hosts.start(MASTER, MASTER, "spark-class", "org.apache.spark.deploy.master.Master");
    await(MASTER, "ss -Hltn sport 7077 | grep -q .");
    for (String worker : WORKERS) {
      hosts.start(
          worker,
          worker,
          "bash",
          "-c",
          "spark-class org.apache.spark.deploy.worker.Worker -p 7078 -c 1 -m 1g -d %s %s"
              .formatted(folderOf(worker), URL));
    }
    driver =
        hosts.start(
            "driver",
            MASTER,
            "bash",
            "-c",
            "spark-submit --master %s --total-executor-cores 3 --executor-cores 1 --jars \"$0\" --class %s \"$1\""
                .formatted(URL, SteeredDriver.class.getName()),
            TestHosts.JAR,
            TestHosts.PROGRAMS);
    hold(Map.of("workerTimeoutSeconds", 60));
    undisturbed = finish();
  }

  @AfterAll
  static void stop() throws IOException {
    if (hosts != null) {
      hosts.close();
    }
  }

  @Test
  void eachHostHasOneWorker() {
    assertThat(undisturbed.workers()).isEqualTo(3);
    assertThat(undisturbed.hosts()).containsExactly("192.0.2.2", "192.0.2.3", "192.0.2.4", MASTER);
    assertThat(undisturbed.exchange()).isEqualTo("peers");
    assertThat(undisturbed.notes()).isEmpty();
  }

  /** It dies with a part of its gradient sent. */
  @ParameterizedTest
  @ValueSource(strings = {"peers", "driver"})
  void aWorkerIsKilledDuringTheExchange(String exchange) throws Exception {
    hold(Map.of("gradientExchange", exchange));
    sendSlowly("worker1", 300_000);
    signal("KILL", "worker1");
    unthrottle("worker1");
    assertThat(notesOfRecovery()).singleElement().asString().startsWith(RESTARTED);
  }

  /** The link drops all, Spark's own packets too, and stays cut until the fit has ended. */
  @Test
  void aLinkIsCutBetweenTwoWorkers() throws Exception {
    hold(Map.of());
    String isolate = "for port in worker1 worker2; do bridge link set dev $port isolated %s; done";
    hosts.run("switch", isolate.formatted("on"));
    try {
      FitOutcome outcome = finish();
      assertMatch(
          notesOfRecovery(outcome),
          STALLED,
          "The driver adds the gradients, because .* cannot reach a peer.*");
      assertThat(outcome.exchange()).isEqualTo("driver");
    } finally {
      hosts.run("switch", isolate.formatted("off"));
    }
  }

  /** The ports stay open until the workers have met, which a firewall on one of them puts off. */
  @Test
  void strangersCallTheWorkersPorts() throws Exception {
    hosts.run(
        "worker3",
        """
        ip neighbour replace 192.0.2.99 lladdr 02:00:00:00:00:99 dev eth0
        ip route add 192.0.2.2 via 192.0.2.99 table 9
        ip rule add priority 1 dport 7100 table main
        ip rule add priority 1 sport 7100 table main
        ip rule add priority 2 table 9
        """);
    List<String> ports = new ArrayList<>();
    try {
      begin(Map.of("gradientExchange", "peers", "workerTimeoutSeconds", 60));
      for (String worker : WORKERS) {
        String listening =
            "ss -Hltn 'sport != 7078 sport != 7100 sport != 8081' | grep -oE '192[.0-9]+]?:[0-9]+'";
        ports.add(await(worker, listening).replace("]", ""));
      }
      // One caller says nothing, and one sends noise. Both stay.
      String calls =
          """
          trap '' PIPE
          for port; do
            exec {silent}<>/dev/tcp/${port/://} {noisy}<>/dev/tcp/${port/://}
            seq 1000 >&$noisy || true
          done
          echo called
          read -r
          """;
      TestHosts.Program stranger =
          hosts.start(
              "stranger",
              MASTER,
              "bash",
              "-ec",
              calls,
              "stranger",
              ports.get(0),
              ports.get(1),
              ports.get(2));
      assertThat(stranger.nextLine()).isEqualTo("called");
    } finally {
      hosts.run("worker3", "ip rule delete priority 2");
    }
    assertThat(driver.nextLine()).isEqualTo(SteeredDriver.HELD);
    assertThat(notesOfRecovery(finish())).isEmpty();
    assertMatch(ports, "192.0.2.2:\\d+", "192.0.2.3:\\d+", "192.0.2.4:\\d+");
  }

  @Test
  void aWorkerFreezes() throws Exception {
    hold(Map.of());
    signal("STOP", "worker2");
    assertThat(notesOfRecovery(finish()))
        .anyMatch(note -> note.matches("Had executor \\d+ replaced: no heartbeat for 5 seconds"));
  }

  @Test
  @EnabledForJreRange(max = JRE.JAVA_19, disabledReason = "it needs Thread.suspend")
  void aTaskHangs() throws Exception {
    hold(Map.of());
    hang("worker3");
    await("worker3", "[[ ! -e %s/$(hostname -i) ]]".formatted(TestHosts.SCRATCH));
    assertMatch(notesOfRecovery(finish()), HUNG, STALLED);
  }

  @Test
  @EnabledForJreRange(max = JRE.JAVA_19, disabledReason = "it needs Thread.suspend")
  void aTaskHangsInARound() throws Exception {
    Map<String, Object> rounds = Map.of("aggregation", "rounds", "localSteps", 3);
    hold(rounds);
    FitOutcome whole = finish();
    hold(rounds);
    hang("worker1");
    FitOutcome outcome = finish();
    assertMatch(outcome.notes(), HUNG, "Restarted from step \\d+, because no worker made.*");
    assertSame(outcome, whole);
  }

  /** First the driver holds the workers up for longer than the timeout, and then one link does. */
  @Test
  void aSlowCheckpointAndASlowLinkAreNoFaults() throws Exception {
    hold(Map.of());
    Thread.sleep((TIMEOUT + 3) * 1000);
    sendSlowly("worker1", 1_000_000);
    unthrottle("worker1");
    assertThat(notesOfRecovery()).isEmpty();
  }

  /** Starts a fit, and returns once it is held at its first checkpoint. */
  private static void hold(Map<String, Object> params) throws Exception {
    begin(params);
    assertThat(driver.nextLine()).isEqualTo(SteeredDriver.HELD);
  }

  private static void begin(Map<String, Object> params) throws Exception {
    Map<String, Object> all = new HashMap<>(params);
    all.putIfAbsent("workerTimeoutSeconds", TIMEOUT);
    all.putIfAbsent("numWorkers", 3);
    driver.tell(JSON.writeValueAsString(all));
  }

  private static FitOutcome finish() throws Exception {
    driver.tell("");
    return outcome();
  }

  private static FitOutcome outcome() throws Exception {
    return JSON.readValue(driver.nextLine(), FitOutcome.class);
  }

  private static List<String> notesOfRecovery() throws Exception {
    return notesOfRecovery(outcome());
  }

  private static List<String> notesOfRecovery(FitOutcome outcome) {
    assertSame(outcome, undisturbed);
    return outcome.notes();
  }

  private static void assertSame(FitOutcome got, FitOutcome want) {
    assertThat(got.weights()).isEqualTo(want.weights());
    assertThat(got.losses()).hasSize(3).isEqualTo(want.losses());
  }

  private static void assertMatch(List<String> notes, String... patterns) {
    assertLinesMatch(List.of(patterns), notes);
  }

  /** Lets the fit go on with a host's link at 1 Mbit/s, until that has sent so many bytes. */
  private static void sendSlowly(String host, int bytes) throws Exception {
    hosts.run(host, "tc qdisc add dev eth0 root tbf rate 1mbit burst 16k latency 100ms");
    String sent = "$(</sys/class/net/eth0/statistics/tx_bytes)";
    long before = Long.parseLong(hosts.run(host, "echo " + sent));
    driver.tell("");
    await(host, "((%s > %d))".formatted(sent, before + bytes));
  }

  private static void unthrottle(String host) throws Exception {
    hosts.run(host, "tc qdisc delete dev eth0 root");
  }

  /** Signals a worker's executor: the process whose working folder lies in the worker's. */
  private static void signal(String name, String worker) throws Exception {
    hosts.run(
        worker,
        "kill -s %s $(find /proc/[0-9]*/cwd -lname '%s/*' 2>/dev/null | cut -d/ -f3)"
            .formatted(name, folderOf(worker)));
  }

  private static void hang(String worker) throws Exception {
    hosts.run(worker, "touch %s/$(hostname -i)".formatted(TestHosts.SCRATCH));
  }

  private static String await(String host, String condition) throws Exception {
    return hosts.run(host, "until %s; do sleep 0.1; done".formatted(condition));
  }

  private static String folderOf(String worker) {
    return TestHosts.SCRATCH + "/" + worker;
  }
}
