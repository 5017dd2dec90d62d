package cortado.ml;

import static cortado.ml.Fixtures.frame;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.StringWriter;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.appender.WriterAppender;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WatchingTest {
  private static final StringWriter LOG = new StringWriter();

  @TempDir static Path folder;
  private static TrainingSummary summary;

  @BeforeAll
  static void fit() {
    String[] names = {"</script><script>alert(1)</script>", "a & \"b\"", "{{label}}"};
    Dataset<Row> data =
        frame(60)
            .withMetadata("label", NominalAttribute.defaultAttr().withValues(names).toMetadata());
    var appender = WriterAppender.newBuilder().setName("epochs").setTarget(LOG).build();
    appender.start();
    var logger = (Logger) LogManager.getLogger("cortado.ml.EpochLog");
    logger.addAppender(appender);
    logger.setLevel(Level.INFO);
    try {
      summary =
          Tables.quickClassifier()
              .setValidationFraction(0.3)
              .setTensorBoardDir(folder + "/runs")
              .fit(data)
              .summary();
    } finally {
      logger.removeAppender(appender);
    }
  }

  @Test
  void theLogHasOneLineForEachEpoch() {
    List<String> lines = LOG.toString().lines().toList();
    assertThat(lines).hasSize(3);
    for (int epoch = 0; epoch < 3; epoch++) {
      assertThat(lines.get(epoch))
          .contains(
              " epoch " + (epoch + 1) + ", step ",
              String.format(Locale.ROOT, "loss/training %.5g", summary.lossHistory()[epoch]),
              String.format(
                  Locale.ROOT,
                  "accuracy/validation %.5g",
                  summary.validationHistory("accuracy")[epoch]));
    }
  }

  @Test
  void theReportIsSelfContainedAndLabelsStayText() throws IOException {
    summary.saveReport(folder + "/report.html");
    String page = Files.readString(folder.resolve("report.html"));
    assertThat(page)
        .contains(
            "&lt;/script&gt;&lt;script&gt;alert(1)",
            "a &amp; &quot;b&quot;",
            "{{label}}",
            "Confusion matrix",
            "Exchange",
            "new uPlot(")
        .contains(Float.toString((float) summary.validationHistory("loss")[2]))
        .doesNotContain("<script>alert", "src=", "href=");
    assertThatThrownBy(() -> summary.saveReport(folder + "/report.html"))
        .hasMessageContaining("already exists");
  }

  @Test
  void tensorBoardGetsOneCheckedRecordForEachEpoch() throws IOException {
    List<Path> files;
    try (Stream<Path> all = Files.walk(folder.resolve("runs"))) {
      files = all.filter(Files::isRegularFile).toList();
    }
    assertThat(files).singleElement().asString().contains("events.out.tfevents.");
    ByteBuffer file =
        ByteBuffer.wrap(Files.readAllBytes(files.get(0))).order(ByteOrder.LITTLE_ENDIAN);
    List<String> records = new ArrayList<>();
    while (file.hasRemaining()) {
      int length =
          (int) ByteBuffer.wrap(checked(file, Long.BYTES)).order(ByteOrder.LITTLE_ENDIAN).getLong();
      records.add(new String(checked(file, length), StandardCharsets.ISO_8859_1));
    }
    assertThat(records).hasSize(4).first().asString().contains("brain.Event:2");
    for (int epoch = 0; epoch < 3; epoch++) {
      assertThat(records.get(epoch + 1))
          .contains(
              scalar("loss/training", summary.lossHistory()[epoch]),
              scalar("accuracy/validation", summary.validationHistory("accuracy")[epoch]));
    }
  }

  /** The tag is followed by field 2, a 32-bit float. */
  private static String scalar(String tag, double value) {
    return tag
        + new String(
            ByteBuffer.allocate(5)
                .order(ByteOrder.LITTLE_ENDIAN)
                .put((byte) 0x15)
                .putFloat((float) value)
                .array(),
            StandardCharsets.ISO_8859_1);
  }

  private static byte[] checked(ByteBuffer file, int length) {
    byte[] bytes = new byte[length];
    file.get(bytes);
    var crc = new CRC32C();
    crc.update(bytes);
    assertThat(Integer.rotateLeft(file.getInt() - 0xa282ead8, 15)).isEqualTo((int) crc.getValue());
    return bytes;
  }
}
