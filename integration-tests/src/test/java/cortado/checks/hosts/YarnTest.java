package cortado.checks.hosts;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import cortado.checks.support.Child;
import cortado.kernels.TestDevices;
import cortado.runtime.format.huggingface.TinyModels;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The manual's line for YARN, on Hadoop's mini clusters, with every file on HDFS. */
@Tag("hosts")
class YarnTest {
  private static final String HOST = "hadoop";
  private static final Path HADOOP = TestHosts.TOOLS.resolve("hadoop");
  private static final long ROWS = 40;

  @TempDir static Path folder;
  private static TestHosts hosts;
  private static String hdfs;

  @BeforeAll
  static void start() throws Exception {
    TestHosts.require();
    TestDevices.require(
        Files.exists(HADOOP), "Hadoop's mini clusters are missing; run .ci/install");
    Path home = Files.createDirectory(folder.resolve("home"));
    TinyModels.write(home.resolve("base"), "bert");
    Files.writeString(home.resolve("texts.csv"), texts());
    Path settings = Files.createDirectory(folder.resolve("settings"));
    // Spark's own jars are on the nodes, as on most clusters.
    Files.writeString(
        settings.resolve("spark-defaults.conf"),
        """
        spark.yarn.jars local:%s/jars/*
        spark.yarn.maxAppAttempts 1
        spark.ui.enabled false
        """
            .formatted(TestHosts.SPARK));
    hosts = new TestHosts(settings, List.of(HOST));
    TestHosts.Program hadoop =
        hosts.start(
            "hadoop",
            HOST,
            Child.JAVA,
            "--add-opens=java.base/java.lang=ALL-UNNAMED",
            "-Dtest.build.data=" + TestHosts.SCRATCH,
            "-Dlog4j2.configurationFile=org/apache/spark/log4j2-defaults.properties",
            "-cp",
            HADOOP + "/*:" + TestHosts.SPARK + "/jars/*",
            TestDevices.ROOT.resolve("integration-tests/hosts/MiniHadoop.java"),
            settings,
            home);
    hdfs = hadoop.nextLine();
  }

  @AfterAll
  static void stop() throws IOException {
    if (hosts != null) {
      hosts.close();
    }
  }

  /** One mode names its files by whole URIs, and the other from the user's home on HDFS. */
  @ParameterizedTest
  @ValueSource(strings = {"client", "cluster"})
  void theManualsLineFineTunesFromHdfsToHdfs(String mode) throws Exception {
    String home = mode.equals("client") ? hdfs + "/" : "";
    Path told = folder.resolve(mode + ".json");
    String application =
        "--class %s %s %3$stexts.csv %3$sbase %3$s%4$s %5$s"
            .formatted(HdfsJob.class.getName(), TestHosts.PROGRAMS, home, mode, told);
    String line = manualsLine().replace("--deploy-mode cluster", "--deploy-mode " + mode);
    hosts
        .start(
            "yarn-" + mode,
            HOST,
            "env",
            "JAR=" + TestHosts.JAR,
            "APP=" + application,
            "bash",
            "-c",
            line)
        .awaitSuccess();

    HdfsJob.Outcome outcome = new ObjectMapper().readValue(told.toFile(), HdfsJob.Outcome.class);
    assertThat(outcome.deployMode()).isEqualTo(mode);
    assertThat(outcome.fit().workers()).isEqualTo(2);
    assertThat(outcome.fit().notes()).isEmpty();
    assertThat(outcome.resumed().notes())
        .singleElement()
        .asString()
        .contains(mode + "/checkpoints");
    assertThat(List.of(outcome.resumed().weights(), outcome.loaded()))
        .containsOnly(outcome.fit().weights());
    assertThat(outcome.right()).isEqualTo(ROWS);
    for (String file :
        List.of(
            "checkpoints/fit-.*-done.zip",
            "model/metadata.*",
            "model.onnx",
            "tuned/model.safetensors",
            "tensorboard/.*tfevents.*")) {
      assertThat(outcome.files()).anyMatch(uri -> uri.matches(hdfs + "/" + mode + "/" + file));
    }
  }

  private static String manualsLine() throws IOException {
    Matcher found =
        Pattern.compile("# YARN\n(.*?)\n\n", Pattern.DOTALL)
            .matcher(Files.readString(TestDevices.ROOT.resolve("docs/cluster.md")));
    assertThat(found.find()).isTrue();
    return found.group(1);
  }

  /** A text's last word gives its intent. */
  private static String texts() {
    List<String> words = TinyModels.WORDS;
    return IntStream.range(0, (int) ROWS)
        .mapToObj(
            row ->
                "%s%s,%s\n"
                    .formatted(
                        (words.get(2 + row % 3) + " ").repeat(row % 5),
                        words.get(row % 2),
                        row % 2 == 0 ? "even" : "odd"))
        .collect(joining("", "text,intent\n", ""));
  }
}
