package cortado.ml.cli;

import static org.apache.spark.ml.functions.vector_to_array;

import cortado.ml.NetModel;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.internals.ColumnReader;
import cortado.ml.internals.Internals;
import cortado.ml.tables.TableEncoder;
import cortado.runtime.spec.BadInputException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.ml.attribute.Attribute;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.AtomicType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "predict", description = "Write the rows with their predictions.")
final class PredictCommand extends SparkCommand {
  /** With more classes, a text file has their probabilities in one column. */
  private static final int MAX_SPREAD_CLASSES = 100;

  @Mixin ModelOption model = new ModelOption();

  @Option(
      names = "--out",
      required = true,
      paramLabel = "P",
      description = "One file if it ends in .csv, .tsv or .json; otherwise a folder of Parquet.")
  String out = "";

  @Option(
      names = "--overwrite",
      description = "Replace earlier predictions, once the new ones are whole.")
  boolean overwrite;

  @Override
  void run(SparkSession session) throws IOException {
    Format format = Format.of(out).orElse(Format.PARQUET);
    if (format == Format.LIBSVM
        || format == Format.IMAGES
        || out.matches("(?i).*\\.(gz|bz2|xlsx?|txt)")) {
      throw new BadInputException(
          "--out is \""
              + out
              + "\"; expected a name that ends in .csv, .tsv or .json, or a folder for Parquet");
    }
    List<Path> inputs = new ArrayList<>(data.roots(session));
    inputs.add(UserPaths.parse("--model", model.folder));
    try (var destination =
        new Destination(session.sparkContext().hadoopConfiguration(), out, overwrite, inputs)) {
      SavedPipeline pipeline = model.load(session);
      Dataset<Row> rows = pipeline.read(session, this, err()::println);
      Dataset<Row> scored = pipeline.transform(rows, true);
      Set<String> given = Set.of(rows.columns());
      // Images stay in their files, and text is no place for them.
      List<String> images =
          format == Format.PARQUET && !data.isImageFolder()
              ? List.of()
              : pipeline.imageColumns(rows);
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
            .select(
                kept.stream().map(field -> Internals.column(field.name())).toArray(Column[]::new))
            .write()
            .parquet(destination.draft());
        destination.commit();
      } else {
        writeText(asText(scored, kept, pipeline.model(), format), format, destination);
      }
      if (pipeline.model().invalidRows() > 0) {
        printf(
            "%d invalid rows %s%n",
            pipeline.model().invalidRows(),
            data.handleInvalid.equals("skip") ? "were skipped" : "have no prediction");
      }
      printf("Wrote %s%n", out);
    }
  }

  /** A classifier's probabilities get a column for each class, and its raw scores none. */
  private Dataset<Row> asText(
      Dataset<Row> scored, List<StructField> fields, NetModel<?> net, Format format) {
    List<Column> columns = new ArrayList<>();
    for (StructField field : fields) {
      Column value = Internals.column(field.name());
      if (field.dataType().equals(SQLDataTypes.VectorType())) {
        value = functions.when(value.isNotNull(), vector_to_array(value, "float64"));
      }
      List<String> classes =
          net instanceof NeuralNetClassificationModel classifier
                  && field.name().equals(classifier.getProbabilityCol())
              ? classes(scored, classifier)
              : List.of();
      if (!classes.isEmpty()) {
        for (int i = 0; i < classes.size(); i++) {
          columns.add(
              cell(value.getItem(i).cast(DataTypes.FloatType), DataTypes.FloatType, format)
                  .as(field.name() + "_" + classes.get(i)));
        }
      } else if (!(net instanceof NeuralNetClassificationModel classifier
          && field.name().equals(classifier.getRawPredictionCol()))) {
        columns.add(cell(value, field.dataType(), format).as(field.name()));
      }
    }
    return scored.select(columns.toArray(Column[]::new));
  }

  /** Each task writes a part, and the header is a part of its own. */
  private void writeText(Dataset<Row> table, Format format, Destination destination)
      throws IOException {
    String body = destination.draft() + "/body";
    if (format == Format.JSON) {
      table.write().option("ignoreNullFields", false).json(body);
      destination.commitParts(List.of(body));
      return;
    }
    String separator = Format.extension(out).equals("tsv") ? "\t" : data.separator();
    Map<String, String> style = Map.of("escape", "\"", "sep", separator);
    String header = destination.draft() + "/header";
    table.limit(0).write().options(style).option("header", true).csv(header);
    table.write().options(style).csv(body);
    destination.commitParts(List.of(header, body));
  }

  /** Returns each class's name, or none if they cannot all be the names of columns. */
  private static List<String> classes(Dataset<Row> scored, NeuralNetClassificationModel model) {
    StructField prediction =
        ColumnReader.find(
            scored.schema(),
            model.getPredictionCol().isEmpty()
                ? model.getProbabilityCol()
                : model.getPredictionCol());
    List<String> names =
        prediction.dataType().equals(DataTypes.DoubleType)
                && Attribute.fromStructField(prediction) instanceof NominalAttribute nominal
                && nominal.values().isDefined()
            ? List.of(nominal.values().get())
            : IntStream.range(0, model.numClasses()).mapToObj(Integer::toString).toList();
    Set<String> taken = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    taken.addAll(List.of(scored.columns()));
    return names.size() <= MAX_SPREAD_CLASSES
            && names.stream().allMatch(name -> taken.add(model.getProbabilityCol() + "_" + name))
        ? names
        : List.of();
  }

  /** In CSV, numbers are written as the input's were, bytes in hex, and several values as JSON. */
  private Column cell(Column value, DataType type, Format format) {
    if (format != Format.CSV) {
      return value;
    }
    if (type.equals(DataTypes.DoubleType) || type.equals(DataTypes.FloatType)) {
      return functions.translate(
          value.cast(DataTypes.StringType), ".", String.valueOf(data.decimalSeparator()));
    }
    if (type.equals(DataTypes.BinaryType)) {
      return functions.hex(value);
    }
    return type instanceof AtomicType || type.equals(DataTypes.NullType)
        ? value
        : functions.to_json(value);
  }
}
