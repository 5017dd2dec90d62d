package cortado.ml.cli;

import cortado.ml.cli.data.DataOptions;
import cortado.ml.cli.data.RootCause;
import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.tables.TableEncoder;
import cortado.runtime.BadInputException;
import cortado.runtime.cli.DeviceOption;
import cortado.runtime.cli.Subcommand;
import cortado.runtime.exec.ExecutorRuntime;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.fs.Path;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import picocli.CommandLine.Mixin;

/** A command on a DataFrame. A user's mistake that fails a task comes out as its own message. */
abstract class SparkCommand extends Subcommand {
  @Mixin DataOptions data = new DataOptions();
  @Mixin DeviceOption device = new DeviceOption();
  @Mixin SparkOption spark = new SparkOption();

  /** The user's name for each column that the pipeline adds, for messages. */
  private final Map<String, String> names = new HashMap<>();

  abstract void run(SparkSession session) throws IOException;

  /** A session that the caller has started stays open. */
  @Override
  public final Integer call() throws IOException {
    // Each refuses a bad value of its flag, which need not wait for Spark to start.
    var unused = List.of(device.name(), data.isLenient(), data.locale());
    boolean own = SparkSession.getDefaultSession().isEmpty();
    SparkSession session = own ? spark.session("Cortado") : SparkSession.active().newSession();
    try {
      run(session);
      return 0;
    } catch (Exception e) { // Scala throws its own without declaring them.
      for (Throwable cause : ExceptionUtils.getThrowableList(e)) {
        if (ExecutorRuntime.isForUsers(cause)) {
          throw new BadInputException(inTheUsersWords(String.valueOf(cause.getMessage())), e);
        }
      }
      if (e instanceof IOException
          || ExceptionUtils.stream(e).anyMatch(SparkCommand::isAboutAFile)) {
        throw new BadInputException(
            (e instanceof IOException ? "" : data.name() + " cannot be read: ")
                + RootCause.message(e),
            e);
      }
      throw e;
    } finally {
      if (own) {
        session.close();
      }
    }
  }

  /** Opens {@code --out}, which may overlap neither the data nor the command's other places. */
  final Destination destination(
      SparkSession session, String out, boolean overwrite, Stream<Path> others) throws IOException {
    List<Path> used = Stream.concat(data.roots(session).stream(), others).toList();
    return new Destination(session.sparkContext().hadoopConfiguration(), out, overwrite, used);
  }

  /** Returns the columns that a model reads of labelled rows. */
  final Dataset<Row> parsed(Dataset<Row> rows, TableEncoder encoder) {
    names.put(TableEncoder.LABEL, encoder.getOrDefault(encoder.labelCol()));
    names.put(TableEncoder.WEIGHT, encoder.getOrDefault(encoder.weightCol()));
    Dataset<Row> parsed = encoder.parsed(rows);
    // Otherwise every job of a fit would plan all the table's columns again.
    return rows.schema().size() > DataOptions.WIDE
        ? SparkInternals.frame(parsed, SparkInternals.rows(parsed), parsed.schema())
        : parsed;
  }

  private static boolean isAboutAFile(Throwable failure) {
    return failure instanceof SparkThrowable spark
        && String.valueOf(spark.getCondition())
            .matches("(FAILED_READ_FILE|MALFORMED_|CANNOT_READ_FILE).*");
  }

  private String inTheUsersWords(String message) {
    String text = message.replace("handleInvalid skip", "--handle-invalid skip");
    for (Map.Entry<String, String> name : names.entrySet()) {
      text = text.replace('"' + name.getKey() + '"', '"' + name.getValue() + '"');
    }
    return text.replace("column \"" + TableEncoder.PREFIX + "features\"", "the table");
  }
}
