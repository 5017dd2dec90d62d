package cortado.ml;

import static org.apache.spark.ml.functions.vector_to_array;

import cortado.ml.internals.Columns;
import cortado.runtime.spec.BadInputException;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.expressions.Window;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** A fit's rows: those to train on, and any to validate on. */
record Split(Dataset<?> training, @Nullable Dataset<?> validation) {
  /** Its multiples, modulo 1, spread as evenly as any numbers can. */
  private static final double GOLDEN_RATIO = 0.6180339887498949;

  /** {@code columns} are the ones that the fit reads, besides the weight. */
  static Split of(FitParams stage, long seed, Dataset<?> data, List<String> columns) {
    if (data.isStreaming()) {
      throw new BadInputException("the DataFrame is a stream; expected a batch of rows to fit on");
    }
    requireColumns(stage, data.schema());
    if (!stage.getValidationIndicatorCol().isEmpty()) {
      Column held =
          Columns.named(Columns.find(data.schema(), stage.getValidationIndicatorCol()).name())
              .eqNullSafe(true);
      return new Split(data.filter(functions.not(held)), data.filter(held));
    }
    if (stage.getValidationFraction() == 0) {
      return new Split(data, null);
    }
    List<StructField> fields =
        Stream.concat(columns.stream(), Stream.of(stage.getWeightCol()))
            .filter(name -> !name.isEmpty())
            .map(name -> Columns.find(data.schema(), name))
            .distinct()
            .toList();
    Column hash =
        functions.xxhash64(
            Stream.concat(Stream.of(functions.lit(seed)), fields.stream().map(Split::content))
                .toArray(Column[]::new));
    String name = OutputColumns.temporaryName();
    Column key = functions.col(name);
    // Equal rows are numbered, so that they do not all fall on one side. Which gets which number
    // makes no difference. Images are not, since the shuffle would move their bytes and part them
    // from the file names that errors give.
    Column copy =
        fields.stream().anyMatch(Columns::holdsImages)
            ? functions.lit(1)
            : functions.row_number().over(Window.partitionBy(key).orderBy(key));
    Dataset<Row> drawn =
        data.withColumn(name, hash)
            .withColumn(
                name,
                functions.pmod(
                    key.divide(0x1p64).plus(copy.multiply(GOLDEN_RATIO)), functions.lit(1.0)));
    Column held = key.lt(stage.getValidationFraction());
    return new Split(drawn.filter(functions.not(held)).drop(name), drawn.filter(held).drop(name));
  }

  /** Refuses settings that clash, and columns that are missing or of the wrong type. */
  static void requireColumns(FitParams stage, StructType schema) {
    if (!stage.getWeightCol().isEmpty()) {
      Columns.requireNumber(schema, stage.getWeightCol());
    }
    String indicator = stage.getValidationIndicatorCol();
    if (indicator.isEmpty()) {
      if (stage.getPatience() > 0 && stage.getValidationFraction() == 0) {
        throw new BadInputException(
            "patience is set, but no rows are validated on; expected validationFraction or"
                + " validationIndicatorCol");
      }
      return;
    }
    if (stage.getValidationFraction() > 0) {
      throw new BadInputException(
          "both validationIndicatorCol and validationFraction are set; expected one of them");
    }
    DataType type = Columns.find(schema, indicator).dataType();
    if (!type.equals(DataTypes.BooleanType)) {
      throw new BadInputException(
          "column \"%s\" has type %s; expected booleans in validationIndicatorCol"
              .formatted(indicator, type.simpleString()));
    }
  }

  /** Returns a value in a form that depends on neither sparseness nor an image's path. */
  private static Column content(StructField field) {
    Column value = Columns.named(field.name());
    if (field.dataType().equals(SQLDataTypes.VectorType())) {
      return functions.when(value.isNotNull(), vector_to_array(value, "float32"));
    }
    return Columns.holdsImages(field) && field.dataType() instanceof StructType
        ? value.getField("data")
        : value;
  }
}
