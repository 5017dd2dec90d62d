package cortado.examples;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import cortado.ml.NetBuilder;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.NeuralNetRegressionModel;
import cortado.ml.TrainingSummary;
import cortado.runtime.format.huggingface.TinyModels;
import java.awt.image.BufferedImage;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.jar.JarOutputStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import java.util.zip.ZipEntry;
import javax.imageio.ImageIO;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ExamplesTest {
  private static SparkSession spark;

  @TempDir Path folder;

  @BeforeAll
  static void start() {
    spark =
        SparkSession.builder()
            .master("local[2]")
            .config("spark.ui.enabled", false)
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.sql.shuffle.partitions", 2)
            .config("spark.sql.warehouse.dir", "target/warehouse")
            .getOrCreate();
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  @Test
  @Tag("slow")
  void tunedTable() {
    assertThat(TunedTable.run(spark)).isGreaterThan(0.95);
  }

  @Test
  void embeddings() {
    assertThat(Embeddings.run(spark, 23)).hasSize(5).allMatch(product -> product / 10 == 2);
  }

  @Test
  void streamAnomalies() throws Exception {
    assertThat(StreamAnomalies.run(spark, folder)).containsExactly(2042L, 2142L, 2242L);
  }

  @Test
  void fineTuneImages() throws IOException {
    var net = new NetBuilder();
    net.input("data", 3, 8, 8)
        .convolution(NetBuilder.Kernel.of(3), 8)
        .relu()
        .globalAveragePool()
        .named("pool")
        .dense(5);
    new NeuralNetClassifier()
        .setNet(net)
        .setEpochs(1)
        .fit(spark.range(5).selectExpr("array_repeat(id, 192) as features", "id as label"))
        .saveCaffe(folder + "/net.prototxt");
    for (int i = 0; i < 160; i++) {
      var image = new BufferedImage(10, 12, BufferedImage.TYPE_INT_RGB);
      int colour = (i % 2 == 0 ? 0xC02020 : 0x20C020) + i;
      IntStream.range(0, 120).forEach(at -> image.setRGB(at % 10, at / 10, colour));
      ImageIO.write(
          image,
          "png",
          Files.createDirectories(folder.resolve("images/" + (i % 2 == 0 ? "red" : "green")))
              .resolve(i + ".png")
              .toFile());
    }
    Files.writeString(folder.resolve("images/red/notes.txt"), "not an image");
    TrainingSummary summary =
        FineTuneImages.run(
            spark,
            folder + "/images",
            folder + "/net.prototxt",
            folder + "/net.caffemodel",
            "pool");
    assertThat(summary.validationMetrics().get("accuracy")).isEqualTo(1);
    assertThat(summary.accuracyHistory()[0]).as("the new head has to learn").isLessThan(0.9);
    assertThat(summary.freshLayers()).containsExactly("innerproduct1");
    assertThat(summary.skippedRows()).isEqualTo(1);
  }

  @Test
  void semanticSearch() throws IOException {
    List<String> lines = List.of("the film was great", "my card is lost", "a red bird", "");
    Files.write(folder.resolve("lines.txt"), lines);
    String model = TinyModels.writeSentenceModel(folder.resolve("model"), "bert");
    assertThat(
            SemanticSearch.run(spark, folder + "/lines.txt", "My card is lost!", model)
                .first()
                .getString(0))
        .isEqualTo("my card is lost");
  }

  @Test
  @Tag("slow")
  void fineTuneText() throws IOException {
    List<String> lines = new ArrayList<>(List.of("review,verdict", ",liked"));
    for (int i = 0; i < 200; i++) {
      String words =
          TinyModels.WORDS.get(10 + i / 20) + " " + TinyModels.WORDS.get(20 + i / 2 % 10);
      lines.add(words + (i % 2 == 0 ? " is good,liked" : " is bad,disliked"));
    }
    Files.write(folder.resolve("reviews.csv"), lines);
    String model = TinyModels.write(folder.resolve("model"), "distilbert");
    TrainingSummary summary =
        FineTuneText.run(spark, folder + "/reviews.csv", folder + "/out", model);
    assertThat(summary.validationMetrics().get("accuracy")).isEqualTo(1);
    assertThat(summary.skippedRows()).isEqualTo(1);
    assertThat(folder.resolve("out/config.json")).content().contains("disliked");
  }

  /** Each class is a bright band at a height of its own. */
  @Test
  @Tag("slow")
  void fashionConvNet() throws IOException {
    byte[] images = new byte[16 + 12 * 784];
    byte[] labels = new byte[8 + 12];
    for (int i = 0; i < 12; i++) {
      labels[8 + i] = (byte) (i % 3);
      Arrays.fill(images, 16 + i * 784 + i % 3 * 252, 16 + i * 784 + (i % 3 + 1) * 252, (byte) 255);
    }
    for (String part : List.of("train", "t10k")) {
      for (var file :
          Map.of("-images-idx3-ubyte.gz", images, "-labels-idx1-ubyte.gz", labels).entrySet()) {
        try (var out =
            new GZIPOutputStream(Files.newOutputStream(folder.resolve(part + file.getKey())))) {
          out.write(file.getValue());
        }
      }
    }
    assertThat(FashionConvNet.run(spark, folder, 25, "")).isEqualTo(1);
  }

  /** The class that the {@code spark-submit} script starts takes the job's jar from here. */
  @Test
  @Tag("slow")
  void submittedJob() throws Exception {
    spark
        .range(0, 500, 1, 2)
        .selectExpr("array(id, sin(id)) as features", "1e4 * id + 1e6 * sin(id) as label")
        .write()
        .parquet(folder + "/rows");
    Path jar = folder.resolve("job.jar");
    String entry = "cortado/examples/SubmittedJob.class";
    try (var out = new JarOutputStream(Files.newOutputStream(jar))) {
      out.putNextEntry(new ZipEntry(entry));
      Files.copy(Path.of("target/classes", entry), out);
    }
    String libraries =
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
            .filter(path -> !Path.of(path).equals(Path.of("target/classes").toAbsolutePath()))
            .collect(joining(File.pathSeparator));
    Path log = folder.resolve("log");
    Process job =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "@../.mvn/spark.options",
                "@../.mvn/quick.options",
                "-cp",
                libraries,
                "org.apache.spark.deploy.SparkSubmit",
                "--master",
                "local[2]",
                "--conf",
                "spark.ui.enabled=false",
                "--class",
                SubmittedJob.class.getName(),
                jar.toString(),
                folder + "/rows",
                folder + "/out")
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    try {
      assertThat(job.waitFor(3, TimeUnit.MINUTES)).isTrue();
    } finally {
      job.destroyForcibly();
    }
    assertThat(Files.readString(log)).containsPattern("validation r2 0\\.99");
    assertThat(NeuralNetRegressionModel.load(folder + "/out/model").predict(Vectors.dense(250, 0)))
        .isCloseTo(2.5e6, within(1e5));
    assertThat(folder.resolve("out/report.html")).exists();
  }
}
