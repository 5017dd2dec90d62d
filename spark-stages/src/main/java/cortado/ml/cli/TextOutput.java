package cortado.ml.cli;

import static org.apache.spark.ml.functions.vector_to_array;

import cortado.ml.NetModel;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.cli.data.Format;
import cortado.ml.internal.input.Columns;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.apache.spark.ml.attribute.Attribute;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.AtomicType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;

/**
 * Writes predictions as one file of CSV or JSON lines.
 *
 * @param separator what stands between the cells of a CSV
 */
record TextOutput(Format format, String separator, char decimalSeparator) {
  /** With more classes, a text file has their probabilities in one column. */
  private static final int MAX_SPREAD_CLASSES = 100;

  /** Each task writes a part, and the header is a part of its own. */
  void write(
      Dataset<Row> scored, List<StructField> fields, NetModel<?> net, Destination destination)
      throws IOException {
    Dataset<Row> table = cells(scored, fields, net);
    String body = destination.draft() + "/body";
    if (format == Format.JSON) {
      table.write().option("ignoreNullFields", false).json(body);
      destination.commitParts(List.of(body));
      return;
    }
    Map<String, String> style = Map.of("escape", "\"", "sep", separator);
    String header = destination.draft() + "/header";
    table.limit(0).write().options(style).option("header", true).csv(header);
    table.write().options(style).csv(body);
    destination.commitParts(List.of(header, body));
  }

  /** A classifier's probabilities get a column for each class, and its raw scores none. */
  private Dataset<Row> cells(Dataset<Row> scored, List<StructField> fields, NetModel<?> net) {
    List<Column> columns = new ArrayList<>();
    for (StructField field : fields) {
      Column value = Columns.named(field.name());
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
              cell(value.getItem(i).cast(DataTypes.FloatType), DataTypes.FloatType)
                  .as(field.name() + "_" + classes.get(i)));
        }
      } else if (!(net instanceof NeuralNetClassificationModel classifier
          && field.name().equals(classifier.getRawPredictionCol()))) {
        columns.add(cell(value, field.dataType()).as(field.name()));
      }
    }
    return scored.select(columns.toArray(Column[]::new));
  }

  /** Returns each class's name, or none if they cannot all be the names of columns. */
  private static List<String> classes(Dataset<Row> scored, NeuralNetClassificationModel model) {
    StructField prediction =
        Columns.find(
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
  private Column cell(Column value, DataType type) {
    if (format != Format.CSV) {
      return value;
    }
    if (type.equals(DataTypes.DoubleType) || type.equals(DataTypes.FloatType)) {
      return functions.translate(
          value.cast(DataTypes.StringType), ".", String.valueOf(decimalSeparator));
    }
    if (type.equals(DataTypes.BinaryType)) {
      return functions.hex(value);
    }
    return type instanceof AtomicType || type.equals(DataTypes.NullType)
        ? value
        : functions.to_json(value);
  }
}
