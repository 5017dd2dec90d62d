package cortado.ml.internal.fit.rows;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.distributed.cluster.NonRetryable;
import cortado.ml.internal.input.ClassNames;
import cortado.ml.internal.input.Columns;
import cortado.ml.param.FitParams;
import cortado.runtime.BadInputException;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CancellationException;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkException;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.StructField;

/**
 * The rows of one fit, and the columns that it reads. An input may differ each time that it is
 * computed, so a fit that passes over it more than once passes over one cached reading.
 *
 * @param inputs those of the columns that the net predicts from
 */
public record FitRows(Dataset<?> data, List<StructField> columns, List<StructField> inputs) {
  /** An empty name stands for no column. */
  public static FitRows of(
      FitParams stage, Dataset<?> data, List<String> columns, List<String> inputs) {
    if (data.isStreaming()) {
      throw new BadInputException("the DataFrame is a stream; expected a batch of rows to fit on");
    }
    Split.requireColumns(stage, data.schema());
    return new FitRows(data, fields(data, columns.stream()), fields(data, inputs.stream()));
  }

  /** Returns these rows with the names of a label's classes in its metadata. */
  public FitRows withClasses(StructField label, List<String> names) {
    return new FitRows(
        data.select(
            Stream.of(data.columns())
                .map(
                    name ->
                        name.equals(label.name())
                            ? Columns.named(name)
                                .as(name, ClassNames.declared(label, names).metadata())
                            : Columns.named(name))
                .toArray(Column[]::new)),
        columns,
        inputs);
  }

  /** Returns the columns that only the losses read. */
  List<StructField> labels() {
    return columns.stream().filter(column -> !inputs.contains(column)).toList();
  }

  /**
   * Runs {@code fit} on one reading of the rows, and leaves neither a job nor a cache behind. That
   * reading also has the column {@link Duplicates#KEY}.
   *
   * @param others columns that only validation reads
   */
  public <T> T readOnce(FitParams stage, long seed, List<String> others, Function<FitRows, T> fit) {
    Column[] needed =
        Stream.of(
                columns,
                fields(data, others.stream()),
                fields(data, Stream.of(stage.getWeightCol(), stage.getValidationIndicatorCol())))
            .flatMap(List::stream)
            .map(StructField::name)
            .distinct()
            .map(Columns::named)
            .toArray(Column[]::new);
    SparkContext context = SparkInternals.context(data);
    String tag = "cortado-" + UUID.randomUUID();
    Runnable restore = SparkInternals.ownLocalProperties(context);
    context.addJobTag(tag);
    try (var cached = Duplicates.keyed(data.select(needed), inputs, seed)) {
      return NonRetryable.guard(
          context, unused -> fit.apply(new FitRows(cached.rows(), columns, inputs)));
    } catch (Exception e) { // Scala throws checked exceptions without declaring them.
      if (e instanceof InterruptedException) {
        Thread.currentThread().interrupt();
        throw new CancellationException("the fit was interrupted");
      }
      if (e instanceof SparkException && SparkInternals.isCancellation(context, e)) {
        throw new CancellationException("the fit was cancelled: " + e.getMessage());
      }
      throw e;
    } finally {
      restore.run();
      if (!context.isStopped()) {
        context.cancelJobsWithTag(tag);
      }
    }
  }

  private static List<StructField> fields(Dataset<?> data, Stream<String> names) {
    return names
        .filter(name -> !name.isEmpty())
        .map(name -> Columns.find(data.schema(), name))
        .distinct()
        .toList();
  }
}
