package cortado.ml.cli;

import cortado.ml.NetModel;
import cortado.ml.cli.data.DataOptions;
import cortado.ml.cli.data.Format;
import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.Columns;
import cortado.ml.internal.model.OutputColumns;
import cortado.ml.tables.Notation;
import cortado.ml.tables.TableEncoder;
import cortado.runtime.BadInputException;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructField;

/**
 * Writes a command's rows with the columns that a pipeline adds.
 *
 * @param out its name says the format
 */
record ScoredOutput(String out, DataOptions data) {
  static final String DESCRIPTION =
      "One file if it ends in .csv, .tsv or .json; otherwise a folder of Parquet.";

  ScoredOutput {
    Format format = Format.of(out).orElse(Format.PARQUET);
    if (format == Format.LIBSVM
        || format == Format.IMAGES
        || out.matches("(?i).*\\.(gz|bz2|xlsx?|txt)")) {
      throw new BadInputException(
          "--out is \""
              + out
              + "\"; expected a name that ends in .csv, .tsv or .json, or a folder for Parquet");
    }
  }

  void write(SavedPipeline pipeline, Dataset<Row> rows, Destination destination)
      throws IOException {
    Format format = Format.of(out).orElse(Format.PARQUET);
    Notation notation = pipeline.settleFeatures(rows, data);
    Dataset<Row> scored =
        pipeline.transform(pipeline.model().baseModelOrigin().isEmpty() ? rows : spread(rows));
    Set<String> given = Set.of(rows.columns());
    // Images stay in their files, and text is no place for them.
    List<String> images =
        format == Format.PARQUET && !data.isImageFolder() ? List.of() : pipeline.imageColumns(rows);
    List<StructField> kept =
        Stream.of(scored.schema().fields())
            .filter(
                field ->
                    given.contains(field.name())
                        ? !images.contains(field.name())
                        : !field.name().startsWith(TableEncoder.PREFIX))
            .toList();
    if (format == Format.PARQUET) {
      scored
          .select(kept.stream().map(field -> Columns.named(field.name())).toArray(Column[]::new))
          .write()
          .parquet(destination.draft());
      destination.commit();
    } else {
      String separator = Format.extension(out).equals("tsv") ? "\t" : data.separator();
      boolean comma = data.namesDecimalComma() || notation.decimalComma().containsValue(true);
      new TextOutput(format, separator, comma ? ',' : '.')
          .write(scored, kept, pipeline.model(), destination);
    }
  }

  /** Says what became of rows that could not be read whole. {@code result} names the new column. */
  void noteRows(NetModel<?> model, String result, Consumer<String> say) {
    if (model.invalidRows() > 0) {
      say.accept(
          model.invalidRows()
              + " invalid rows "
              + (data.handleInvalid().equals("skip") ? "were skipped" : "have no " + result));
    }
    if (model.truncatedTexts() > 0) {
      say.accept(model.truncatedTexts() + " rows had a text that was too long, and was truncated");
    }
  }

  /** A small file is one task, in which a large model would use one core. The order stays. */
  private static Dataset<Row> spread(Dataset<Row> rows) {
    int cores = SparkInternals.context(rows).defaultParallelism();
    if (SparkInternals.rows(rows).getNumPartitions() >= cores) {
      return rows;
    }
    String place = OutputColumns.temporaryName();
    return rows.withColumn(place, functions.monotonically_increasing_id())
        .repartitionByRange(cores, functions.col(place))
        .sortWithinPartitions(place)
        .drop(place);
  }
}
