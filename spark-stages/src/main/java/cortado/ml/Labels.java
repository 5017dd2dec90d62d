package cortado.ml;

import cortado.ml.internals.ColumnReader;
import cortado.ml.internals.Internals;
import cortado.runtime.spec.BadInputException;
import org.apache.spark.ml.attribute.Attribute;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.ml.functions;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/** What a label column says about the number of classes. */
final class Labels {
  private static final int MAX_CLASSES = 1 << 24;

  private Labels() {}

  /**
   * Takes the count from the column's metadata, as StringIndexer leaves it, or else from its
   * largest label.
   */
  static int classCount(Dataset<?> data, String name, @Nullable Integer ignored) {
    StructField field = ColumnReader.requireValues(data.schema(), name);
    Column labels = Internals.column(field.name());
    if (field.dataType() instanceof NumericType) {
      if (Attribute.fromStructField(field) instanceof NominalAttribute nominal
          && nominal.getNumValues().isDefined()) {
        return Math.max((Integer) nominal.getNumValues().get(), 2);
      }
    } else {
      labels =
          org.apache.spark.sql.functions.explode(
              field.dataType() instanceof ArrayType
                  ? labels
                  : functions.vector_to_array(labels, "float64"));
    }
    // Bad labels are named when the rows are read.
    Row largest =
        data.select(labels.as("label"))
            .filter("not isnan(label)" + (ignored == null ? "" : " and label <> " + ignored))
            .selectExpr("cast(max(label) as double)")
            .first();
    double label = largest.isNullAt(0) ? 0 : largest.getDouble(0);
    if (label >= MAX_CLASSES) {
      throw new BadInputException(
          "column \"%s\" has the label %s; expected less than %d"
              .formatted(name, BadInputException.number(label), MAX_CLASSES));
    }
    return Math.max((int) label + 1, 2);
  }
}
