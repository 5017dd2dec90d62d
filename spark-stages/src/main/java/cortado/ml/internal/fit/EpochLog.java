package cortado.ml.internal.fit;

import static java.util.stream.Collectors.joining;

import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.ml.internal.distributed.journal.Progress;
import cortado.runtime.BadInputException;
import cortado.runtime.format.tensorboard.EventRecords;
import java.io.IOException;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.function.Consumer;
import org.apache.commons.io.IOUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.Path;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells the log, and TensorBoard if it is asked for, how each epoch ended. */
final class EpochLog implements Consumer<Progress>, AutoCloseable {
  /** Users know the logger by this name. */
  private static final Logger LOG = LoggerFactory.getLogger("cortado.ml.EpochLog");

  private final String name;
  private @Nullable FSDataOutputStream events;
  private @Nullable Progress last;

  /**
   * Each fit gets a run of its own in {@code folder}, so that tuning shows its candidates side by
   * side.
   */
  EpochLog(String name, String folder, Configuration hadoop) {
    this.name = name;
    if (folder.isEmpty()) {
      return;
    }
    Instant now = Instant.now();
    String run =
        name
            + "-"
            + now.toString().replaceAll("[-:]|\\..*", "")
            + "-"
            + UUID.randomUUID().toString().substring(0, 8);
    try {
      var file =
          new Path(folder, run + "/events.out.tfevents." + now.getEpochSecond() + ".cortado");
      // TensorBoard would take Hadoop's checksum file for more events.
      events =
          HadoopStorage.withoutChecksums(HadoopStorage.fileSystem(file, hadoop))
              .create(file, false);
    } catch (IOException e) {
      throw new BadInputException(
          "tensorBoardDir " + folder + " cannot be written: " + e.getMessage(), e);
    }
    write(EventRecords.header(now));
  }

  @Override
  public void accept(Progress progress) {
    if (last != null && (last.epoch() != progress.epoch() || !last.validation().isEmpty())) {
      ended(last);
    }
    last = progress;
  }

  /** Call when the fit has taken its last step. */
  void finish() {
    if (last != null) {
      ended(last);
    }
  }

  @Override
  public void close() {
    if (events != null) {
      IOUtils.closeQuietly(
          events, e -> LOG.warn("TensorBoard's events may be incomplete: {}", e.toString()));
      events = null;
    }
  }

  private void ended(Progress progress) {
    Map<String, Double> values = new LinkedHashMap<>();
    values.put("loss/training", progress.loss());
    values.put("accuracy/training", progress.accuracy());
    progress.validation().forEach((metric, value) -> values.put(metric + "/validation", value));
    values.values().removeIf(value -> value.isNaN());
    LOG.info(
        "{} epoch {}, step {} of {}: {}",
        name,
        progress.epoch(),
        progress.step(),
        progress.totalSteps(),
        values.entrySet().stream()
            .map(value -> String.format(Locale.ROOT, "%s %.5g", value.getKey(), value.getValue()))
            .collect(joining(", ")));
    write(EventRecords.scalars(Instant.now(), progress.step(), values));
  }

  /** The fit is worth more than its events. */
  private void write(byte[] record) {
    try {
      if (events != null) {
        events.write(record);
        events.hflush();
      }
    } catch (IOException e) {
      LOG.warn("No more events are written for TensorBoard: {}", e.toString());
      close();
    }
  }
}
