package cortado.ml.internal.input;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.images.ImageRecipe;
import cortado.runtime.BadInputException;
import cortado.runtime.data.Field;
import cortado.runtime.data.Inputs;
import cortado.runtime.data.RowBuffer;
import cortado.runtime.model.SparseFeatures;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.LongAccumulator;
import org.jspecify.annotations.Nullable;

/**
 * Checks one column's values and writes them in its field's type, straight from Spark's binary
 * rows.
 */
public abstract class ColumnReader implements Serializable {
  /** Labels are read as floats, which hold every whole number up to here. */
  public static final int MAX_LABELS = 1 << 24;

  private static final long serialVersionUID = 1;

  private final String name;
  private final Field field;

  ColumnReader(String name, Field field) {
    this.name = name;
    this.field = field;
  }

  /**
   * Reads a Vector, an array of numbers or a single number. With {@code classes}, they are labels.
   */
  public static ColumnReader of(
      StructType schema, String column, Field field, Inputs.@Nullable Classes classes) {
    return of(schema, column, field, classes, Centring.NONE);
  }

  /** Reads such values, and fills and shifts them before they become floats. */
  public static ColumnReader of(
      StructType schema,
      String column,
      Field field,
      Inputs.@Nullable Classes classes,
      Centring centring) {
    StructField found = Columns.find(schema, column);
    if (!ClassNames.of(found).isEmpty()) {
      return new ClassReader(found, field);
    }
    return centring.sparseWidth() > 0
        ? new SparseReader(
            found,
            field,
            centring.sparseWidth(),
            classes == null ? SparseFeatures.MAX_INDICES : classes.count())
        : new NumberReader(found, field, classes, centring);
  }

  /** Gives a ragged field {@code value} throughout, at the lengths of another field's column. */
  public static ColumnReader ofConstant(
      StructType schema, String column, Field other, Field field, int value) {
    return new FillingReader(
        new NumberReader(Columns.find(schema, column), other, null, Centring.NONE), field, value);
  }

  /** Reads a column for which {@link Columns#holdsImages} is true. */
  public static ColumnReader ofImages(StructField column, Field field, ImageRecipe recipe) {
    return new ImageReader(column, field, recipe);
  }

  /**
   * Reads a value's place in a sorted vocabulary, counted from 1, or 0 for a null or any other.
   *
   * @param unseen if given, it counts the values that get 0
   */
  public static ColumnReader ofCategories(
      StructType schema,
      String column,
      Field field,
      List<String> vocabulary,
      @Nullable LongAccumulator unseen) {
    return new CategoryReader(Columns.requireCategories(schema, column), field, vocabulary, unseen);
  }

  /** Reads a row's weight, which is 1 if {@code column} is empty. */
  public static ColumnReader ofWeights(StructType schema, String column) {
    return ofWeights(schema, column, new Field("weight", 1), "", Map.of());
  }

  /**
   * Reads a row's weight, times its class's.
   *
   * @param column empty if every row weighs 1
   * @param classWeights by the value of the column {@code label}; 1 for any that it lacks
   */
  public static ColumnReader ofWeights(
      StructType schema,
      String column,
      Field field,
      String label,
      Map<Integer, Double> classWeights) {
    return new WeightReader(
        column.isEmpty() ? "" : Columns.requireNumber(schema, column).name(),
        field,
        classWeights.isEmpty() ? null : Columns.find(schema, label),
        classWeights);
  }

  /** Returns the rows of the readers' columns, in the form that {@link #read} expects. */
  public static JavaRDD<InternalRow> rows(Dataset<?> data, List<? extends ColumnReader> readers) {
    return SparkInternals.rows(
        data.select(readers.stream().map(ColumnReader::column).toArray(Column[]::new)));
  }

  /** Returns the columns of a batch that the readers fill. */
  public static List<Field> fields(List<ColumnReader> readers) {
    return readers.stream().map(ColumnReader::field).toList();
  }

  public final String name() {
    return name;
  }

  public final Field field() {
    return field;
  }

  public final boolean readsImages() {
    return this instanceof ImageReader;
  }

  /** Whether a null is a value like any other, and not an invalid one. */
  public final boolean takesNull() {
    return this instanceof CategoryReader || this instanceof TableReader;
  }

  /** Returns the column in the type that {@link #read} expects. */
  public abstract Column column();

  /** Reads a value of one width as floats, or throws {@link BadInputException} if it is invalid. */
  public abstract void read(InternalRow row, int ordinal, FloatBuffer into);

  /** Returns the number of values that a row has, whatever the field expects. */
  public int widthOf(InternalRow row, int ordinal) {
    return field.width();
  }

  /** Returns the values of a valid row before they are filled, shifted or rounded. */
  double[] doubles(InternalRow row, int ordinal) {
    FloatBuffer values = FloatBuffer.allocate(field.width());
    read(row, ordinal, values);
    double[] doubles = new double[field.width()];
    Arrays.setAll(doubles, values::get);
    return doubles;
  }

  /** Likewise for any row, which it refuses if it is invalid. */
  public double[] checkedDoubles(InternalRow row, int ordinal) {
    read(row, ordinal, FloatBuffer.allocate(field.width()));
    return doubles(row, ordinal);
  }

  /**
   * Adds a value to a row, in the field's type.
   *
   * @param floats if given, it also gets what {@link #read} would write
   */
  void encode(InternalRow row, int ordinal, RowBuffer into, @Nullable FloatBuffer floats) {
    int width = field.width();
    ByteBuffer room = into.next(width);
    if (field.isFixedFloats() && floats == null) {
      read(row, ordinal, room.asFloatBuffer());
      return;
    }
    FloatBuffer values = floats == null ? FloatBuffer.allocate(width) : floats;
    read(row, ordinal, values);
    for (int i = 0; i < width; i++) {
      field.put(room, i, values.get(i));
    }
  }

  final BadInputException bad(String found, String expected) {
    return new BadInputException("column \"" + name + "\" has " + found + "; expected " + expected);
  }
}
