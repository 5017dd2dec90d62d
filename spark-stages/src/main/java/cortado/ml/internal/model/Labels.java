package cortado.ml.internal.model;

import static org.apache.spark.ml.functions.vector_to_array;

import cortado.ml.internal.input.ClassNames;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.Columns;
import cortado.runtime.BadInputException;
import java.util.List;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.apache.spark.ml.attribute.Attribute;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.attribute.BinaryAttribute;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** What a label column says about its classes. */
public final class Labels {
  private Labels() {}

  /**
   * Takes the count from the column's metadata, as StringIndexer leaves it, or else from its
   * largest label.
   */
  public static int classCount(Dataset<?> data, String name, @Nullable Integer ignored) {
    if (ClassNames.of(Columns.find(data.schema(), name)).isEmpty()) {
      Columns.requireValues(data.schema(), name);
    }
    OptionalInt declared = declaredCount(data.schema(), name);
    if (declared.isPresent()) {
      return declared.getAsInt();
    }
    // Bad labels are named when the rows are read.
    Row largest =
        data.select(functions.explode(values(data.schema(), name)).as("label"))
            .filter("not isnan(label)" + (ignored == null ? "" : " and label <> " + ignored))
            .selectExpr("cast(max(label) as double)")
            .first();
    double label = largest.isNullAt(0) ? 0 : largest.getDouble(0);
    if (label >= ColumnReader.MAX_LABELS) {
      throw new BadInputException(
          "column \"%s\" has the label %s; expected less than %d"
              .formatted(name, BadInputException.number(label), ColumnReader.MAX_LABELS));
    }
    return Math.max((int) label + 1, 2);
  }

  /** Returns a row's labels as an array of doubles. */
  public static Column values(StructType schema, String name) {
    StructField field = Columns.find(schema, name);
    Column label =
        ClassNames.of(field).isEmpty() ? Columns.named(field.name()) : ClassNames.number(field);
    return field.dataType().equals(SQLDataTypes.VectorType())
        ? functions.when(label.isNotNull(), vector_to_array(label, "float64"))
        : (areVectors(schema, name) ? label : functions.array(label)).cast("array<double>");
  }

  /** Returns an array of a row's class, or of the labels that it has. It may hold nulls. */
  public static Column classes(StructType schema, String name) {
    return areVectors(schema, name)
        ? functions.transform(values(schema, name), (value, i) -> functions.when(value.gt(0), i))
        : functions.array(values(schema, name).getItem(0).try_cast(DataTypes.IntegerType));
  }

  /** Returns a number that differs where the labels do, or null for an invalid label. */
  public static Column asOneNumber(StructType schema, String name) {
    Column sum =
        !areVectors(schema, name)
            ? values(schema, name).getItem(0)
            : functions.aggregate(
                functions.transform(
                    values(schema, name), (value, i) -> value.multiply(functions.cos(i))),
                functions.lit(0.0),
                Column::plus);
    return functions.when(functions.abs(sum).lt(Float.MAX_VALUE), sum);
  }

  /** Returns the type of a column that holds the names of its classes, and otherwise null. */
  public static @Nullable String typeOfNames(StructType schema, String name) {
    StructField label = Columns.find(schema, name);
    return !ClassNames.areIn(label)
        ? null
        : label.dataType().equals(DataTypes.BooleanType) ? "boolean" : "string";
  }

  /** Refuses a column that holds the names of classes. */
  public static void requireAmounts(StructType schema, String name) {
    if (typeOfNames(schema, name) != null) {
      throw new BadInputException(
          "column \"%s\" has type %s; expected a number. NeuralNetClassifier predicts classes"
              .formatted(name, typeOfNames(schema, name)));
    }
  }

  /** Whether the column holds Vectors or arrays, and not one label in each row. */
  public static boolean areVectors(StructType schema, String name) {
    if (typeOfNames(schema, name) != null) {
      return false;
    }
    DataType type = Columns.find(schema, name).dataType();
    boolean vectors = type instanceof ArrayType || type.equals(SQLDataTypes.VectorType());
    var unused =
        vectors ? Columns.requireValues(schema, name) : Columns.requireNumber(schema, name);
    return vectors;
  }

  /** Returns the number of classes that the column's metadata gives. */
  public static OptionalInt declaredCount(StructType schema, String name) {
    List<String> names = ClassNames.of(Columns.find(schema, name));
    if (!names.isEmpty()) {
      return OptionalInt.of(names.size());
    }
    Attribute attribute = attribute(schema, name);
    if (attribute instanceof NominalAttribute nominal && nominal.getNumValues().isDefined()) {
      return OptionalInt.of(Math.max((Integer) nominal.getNumValues().get(), 2));
    }
    return attribute instanceof BinaryAttribute ? OptionalInt.of(2) : OptionalInt.empty();
  }

  /** Returns the classes' names in the column's metadata, if it has any. */
  public static List<String> names(StructType schema, String name) {
    return attribute(schema, name) instanceof NominalAttribute nominal
            && nominal.values().isDefined()
        ? List.of(nominal.values().get())
        : ClassNames.of(Columns.find(schema, name));
  }

  /** Returns the names of a Vector's slots, as VectorAssembler leaves them, if each has one. */
  public static List<String> slotNames(StructType schema, String name) {
    StructField field = Columns.find(schema, name);
    if (!field.dataType().equals(SQLDataTypes.VectorType())) {
      return List.of();
    }
    Attribute[] slots =
        AttributeGroup.fromStructField(field).attributes().getOrElse(() -> new Attribute[0]);
    return Stream.of(slots).allMatch(slot -> slot.name().isDefined())
        ? Stream.of(slots).map(slot -> slot.name().get()).toList()
        : List.of();
  }

  private static @Nullable Attribute attribute(StructType schema, String name) {
    return areVectors(schema, name) || typeOfNames(schema, name) != null
        ? null
        : Attribute.fromStructField(Columns.find(schema, name));
  }
}
