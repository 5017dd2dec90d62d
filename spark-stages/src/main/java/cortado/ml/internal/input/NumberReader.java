package cortado.ml.internal.input;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.NestedArrays.Element;
import cortado.runtime.BadInputException;
import cortado.runtime.data.Field;
import cortado.runtime.data.Inputs;
import cortado.runtime.data.RowBuffer;
import cortado.runtime.model.SparseFeatures;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.Arrays;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/** Reads a Vector, a number, or an array of either, which may be nested. True counts as 1. */
public final class NumberReader extends ColumnReader {
  private static final long serialVersionUID = 1;

  private enum Form {
    VECTOR,
    ARRAY,
    NUMBER
  }

  private final Form form;

  private final int depth;

  /** Numbers other than an array's floats are cast to doubles. */
  private final Element element;

  private final double[] fills;
  private final double[] offsets;
  private final Inputs.@Nullable Classes classes;

  public NumberReader(
      StructField column, Field field, Inputs.@Nullable Classes classes, Centring centring) {
    super(column.name(), field);
    fills = centring.fills().stream().mapToDouble(fill -> fill).toArray();
    offsets = centring.offsets().stream().mapToDouble(offset -> offset).toArray();
    form = form(column);
    depth = depth(column.dataType());
    DataType innermost = innermost(column.dataType());
    element =
        innermost.equals(SQLDataTypes.VectorType())
            ? Element.VECTOR
            : depth > 0 && innermost.equals(DataTypes.FloatType) ? Element.FLOAT : Element.DOUBLE;
    this.classes = classes;
  }

  /** Refuses a column of another type. */
  static void require(StructField column) {
    var unused = form(column);
  }

  /** Returns the number of values that a row has, whatever the field expects; 0 for a null. */
  @Override
  public int widthOf(InternalRow row, int ordinal) {
    if (row.isNullAt(ordinal)) {
      return 0;
    }
    return switch (form) {
      case VECTOR -> StoredVector.sizeOf(row, ordinal);
      case ARRAY -> NestedArrays.count(arrays().sizes(row.getArray(ordinal)));
      case NUMBER -> 1;
    };
  }

  /** Returns a row's values unchecked, however many there are. */
  @Override
  public double[] doubles(InternalRow row, int ordinal) {
    return switch (form) {
      case VECTOR -> SparkInternals.vector(row, ordinal).toArray();
      case ARRAY -> arrays().flatten(row.getArray(ordinal));
      case NUMBER -> new double[] {row.getDouble(ordinal)};
    };
  }

  @Override
  public double[] checkedDoubles(InternalRow row, int ordinal) {
    if (form == Form.VECTOR
        && classes == null
        && offsets.length == 0
        && widthOf(row, ordinal) == field().width()) {
      double[] values = doubles(row, ordinal);
      int valid = 0;
      while (valid < values.length && Math.abs(values[valid]) <= Float.MAX_VALUE) {
        valid++;
      }
      if (valid == values.length) {
        return values;
      }
    }
    return super.checkedDoubles(row, ordinal);
  }

  /**
   * Returns the values that are not 0, each after its index, in time that follows those stored. An
   * index is taken modulo {@link SparseFeatures#MAX_INDICES}.
   */
  public float[] pairs(InternalRow row, int ordinal) {
    return pairs(row, ordinal, SparseFeatures.MAX_INDICES);
  }

  /** Likewise for a net that has so many indices. */
  float[] pairs(InternalRow row, int ordinal, int modulus) {
    requireNotNull(row, ordinal);
    requireWidth(widthOf(row, ordinal));
    StoredVector vector = form == Form.VECTOR ? new StoredVector(row, ordinal) : null;
    double[] values = vector == null ? whole(row, ordinal) : new double[0];
    int count = vector == null ? values.length : vector.count();
    float[] pairs = new float[2 * count];
    int end = 0;
    for (int i = 0; i < count; i++) {
      int index = vector == null ? i : vector.index(i);
      float value = checked(vector == null ? values[i] : vector.value(i), index);
      if (value != 0) {
        pairs[end++] = (float) (index % modulus);
        pairs[end++] = value;
      }
    }
    return Arrays.copyOf(pairs, end);
  }

  @Override
  public Column column() {
    Column column = Columns.named(name());
    DataType doubles = DataTypes.DoubleType;
    for (int level = 0; level < depth; level++) {
      doubles = DataTypes.createArrayType(doubles);
    }
    return element == Element.DOUBLE ? column.cast(doubles) : column;
  }

  @Override
  public void read(InternalRow row, int ordinal, FloatBuffer into) {
    requireNotNull(row, ordinal);
    if (isNested()) {
      double[] values = whole(row, ordinal);
      for (int i = 0; i < values.length; i++) {
        into.put(i, checked(values[i], i));
      }
      return;
    }
    switch (form) {
      case VECTOR -> vector(new StoredVector(row, ordinal), into);
      case ARRAY -> dense(row.getArray(ordinal), into);
      case NUMBER -> number(row.getDouble(ordinal), into);
    }
  }

  @Override
  void encode(InternalRow row, int ordinal, RowBuffer into, @Nullable FloatBuffer asFloats) {
    Field field = field();
    if (field.isFixedFloats()) {
      super.encode(row, ordinal, into, asFloats);
      return;
    }
    requireNotNull(row, ordinal);
    double[] values = whole(row, ordinal);
    ByteBuffer room = into.next(values.length);
    for (int i = 0; i < values.length; i++) {
      requireClass(values[i], i);
      if (!field.holds(values[i])) {
        throw bad(BadInputException.number(values[i]) + place(i), field.range() + forInput());
      }
      field.put(room, i, values[i]);
      if (asFloats != null) {
        asFloats.put(i, (float) values[i] + 0f);
      }
    }
  }

  /** Returns a row's values, if their number and their nesting fit the field. */
  private double[] whole(InternalRow row, int ordinal) {
    Field field = field();
    int found = widthOf(row, ordinal);
    if (!field.isRagged()) {
      requireWidth(found);
    } else if (found > Field.MAX_VALUES) {
      throw bad("a row of " + count(found), "at most " + Field.MAX_VALUES);
    } else if (found % field.width() != 0) {
      throw bad("a row of " + count(found), "the shape " + field.describeShape() + forInput());
    }
    if (isNested() && found > 0) {
      int[] sizes = arrays().sizes(row.getArray(ordinal));
      if (!field.fits(sizes)) {
        throw bad(
            "arrays of shape " + Arrays.toString(sizes),
            "the shape " + field.describeShape() + forInput());
      }
    }
    return doubles(row, ordinal);
  }

  private boolean isNested() {
    return depth > (element == Element.VECTOR ? 0 : 1);
  }

  private NestedArrays arrays() {
    return new NestedArrays(depth, element, this::bad);
  }

  private void requireNotNull(InternalRow row, int ordinal) {
    if (row.isNullAt(ordinal)) {
      throw bad(
          "a null",
          classes != null
              ? labelRange(classes)
              : field().isRagged() ? "an array" : count(field().width()));
    }
  }

  private void vector(StoredVector vector, FloatBuffer into) {
    requireWidth(vector.size());
    if (vector.count() < vector.size()) {
      for (int i = 0; i < vector.size(); i++) {
        into.put(i, centred(0, i));
      }
    } else if (classes == null && copiedQuickly(vector, into)) {
      return;
    }
    for (int i = 0; i < vector.count(); i++) {
      into.put(vector.index(i), checked(vector.value(i), vector.index(i)));
    }
  }

  /** The fast way for a Vector that stores all its values. It gives up if one is not finite. */
  private boolean copiedQuickly(StoredVector vector, FloatBuffer into) {
    // Putting single values into a buffer would take several times as long.
    float[] floats = new float[vector.count()];
    boolean plain = fills.length == 0 && offsets.length == 0;
    for (int i = 0; i < floats.length; i++) {
      floats[i] = plain ? (float) vector.value(i) + 0f : centred(vector.value(i), i);
      if (!Float.isFinite(floats[i])) {
        return false;
      }
    }
    into.put(0, floats);
    return true;
  }

  private void dense(ArrayData values, FloatBuffer into) {
    requireWidth(values.numElements());
    boolean floats = element == Element.FLOAT;
    for (int i = 0, width = field().width(); i < width; i++) {
      if (values.isNullAt(i)) {
        throw bad("a null at index " + i, "a finite number");
      }
      into.put(i, checked(floats ? values.getFloat(i) : values.getDouble(i), i));
    }
  }

  private void number(double value, FloatBuffer into) {
    requireWidth(1);
    into.put(0, checked(value, 0));
  }

  /**
   * Adding 0 turns -0 into 0, so that a row's bytes, which decide its place, do not depend on its
   * form.
   */
  private float centred(double value, int index) {
    double filled = index < fills.length && Double.isNaN(value) ? fills[index] : value;
    return (float) (index < offsets.length ? filled - offsets[index] : filled) + 0f;
  }

  private float checked(double value, int index) {
    requireClass(value, index);
    float narrow = centred(value, index);
    if (!Float.isFinite(narrow) && !(Double.isNaN(value) && field().takesMissing())) {
      throw bad(value + place(index), "a finite number that fits a 32-bit float");
    }
    return narrow;
  }

  private void requireClass(double value, int index) {
    if (classes != null) {
      boolean isClass =
          value >= classes.least()
              && value <= classes.count() - 1
              && (value == Math.rint(value) || !classes.whole());
      Integer ignored = classes.ignored();
      if (!isClass && (ignored == null || value != ignored)) {
        throw bad(
            (classes.indices() ? "the id " : "the label ")
                + BadInputException.number(value)
                + place(index),
            labelRange(classes));
      }
    }
  }

  private String place(int index) {
    return form == Form.NUMBER ? "" : " at index " + index;
  }

  private void requireWidth(int found) {
    if (found != field().width()) {
      throw bad("a row of " + count(found), count(field().width()) + forInput());
    }
  }

  private String forInput() {
    return " for the net's input \"" + field().name() + "\"";
  }

  private static String count(int values) {
    return values + (values == 1 ? " value" : " values");
  }

  private static String labelRange(Inputs.Classes classes) {
    return (classes.whole() ? "a whole number" : "a number")
        + " from "
        + classes.least()
        + " to "
        + (classes.count() - 1)
        + (classes.indices()
            ? ", one for each row of the embedding"
            : classes.whole() ? ", one for each of the net's classes" : "")
        + (classes.ignored() == null ? "" : ", or the ignored label " + classes.ignored());
  }

  private static int depth(DataType type) {
    return type instanceof ArrayType array ? 1 + depth(array.elementType()) : 0;
  }

  private static DataType innermost(DataType type) {
    return type instanceof ArrayType array ? innermost(array.elementType()) : type;
  }

  private static Form form(StructField column) {
    DataType type = column.dataType();
    if (type.equals(SQLDataTypes.VectorType())) {
      return Form.VECTOR;
    }
    DataType innermost = innermost(type);
    if (innermost instanceof NumericType
        || innermost.equals(DataTypes.BooleanType)
        || innermost.equals(SQLDataTypes.VectorType())) {
      return type instanceof ArrayType ? Form.ARRAY : Form.NUMBER;
    }
    throw new BadInputException(
        "column \"%s\" has type %s; expected an org.apache.spark.ml.linalg.Vector, an array of numbers or a number"
            .formatted(column.name(), type.simpleString()));
  }
}
