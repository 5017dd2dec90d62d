package cortado.ml.internal.input;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.runtime.BadInputException;
import cortado.runtime.data.CalendarParts;
import cortado.runtime.data.ColumnEncoding;
import cortado.runtime.data.ColumnEncoding.Kind;
import cortado.runtime.data.Field;
import java.io.Serializable;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;

/**
 * One of {@code featuresCols} in a struct. It reads the cells as Spark stores them, with no cast.
 */
public record RawColumn(StructField field, int ordinal) implements Serializable {
  private static final double MICROS_PER_SECOND = 1e6;
  private static final Pattern DECIMAL =
      Pattern.compile(" *-?(0|[1-9]\\d*)(\\.\\d+)?([eE][+-]?\\d+)? *");

  /** Returns what a column is read as by its type alone, or refuses it. */
  public static Kind kindOf(StructField field) {
    DataType type = field.dataType();
    return Stream.of(Kind.NUMBER, Kind.TIME, Kind.CATEGORY, Kind.VECTOR, Kind.LIST)
        .filter(kind -> fits(type, kind))
        .findFirst()
        .orElseThrow(
            () ->
                new BadInputException(
                    "column \"%s\" has type %s; expected numbers, booleans, strings, dates, timestamps, Vectors, or arrays of floats or ids in featuresCols"
                        .formatted(field.name(), type.simpleString())));
  }

  /** Refuses a column whose type has changed too much since the fit. */
  static void require(StructField field, ColumnEncoding encoding) {
    DataType type = field.dataType();
    boolean integers =
        encoding.kind() == Kind.VECTOR
            && type instanceof ArrayType array
            && Columns.isInteger(array.elementType());
    boolean decimals = encoding.type().equals("string") && type instanceof StringType;
    if (!integers && !decimals && !fits(type, encoding.kind())) {
      throw new BadInputException(
          "column \"%s\" has type %s; expected %s, as in the fit, or a type like it"
              .formatted(field.name(), type.simpleString(), encoding.type()));
    }
  }

  private static boolean fits(DataType type, Kind kind) {
    boolean number = type instanceof NumericType || type instanceof BooleanType;
    DataType element = type instanceof ArrayType array ? array.elementType() : null;
    return type instanceof NullType
        || switch (kind) {
          case NUMBER -> number;
          case TIME ->
              type instanceof DateType
                  || type instanceof TimestampType
                  || type instanceof TimestampNTZType;
          case CATEGORY -> number || type instanceof StringType || type instanceof DateType;
          case VECTOR, SPARSE ->
              type.equals(SparkInternals.VECTOR)
                  || element instanceof DoubleType
                  || element instanceof FloatType;
          case LIST ->
              element != null
                  && (Columns.isInteger(element)
                      || element instanceof StringType
                      || element instanceof NullType);
        };
  }

  public boolean isNull(InternalRow cells) {
    return cells.isNullAt(ordinal);
  }

  /** Returns a number, or a time in seconds since 1970. A null is NaN. */
  public double number(InternalRow cells) {
    if (!(field.dataType() instanceof StringType)) {
      return number(cells, ordinal, field.dataType());
    }
    String text = text(cells, ordinal, field.dataType());
    if (!isNumber(text)) {
      throw new BadInputException(
          "column \"%s\" has \"%s\"; expected a number such as 12.5, as in the fit, or an empty cell"
              .formatted(field.name(), text));
    }
    return text.isBlank() ? Double.NaN : Double.parseDouble(text);
  }

  /** Whether a text is blank or a plain decimal number. */
  public static boolean isNumber(String text) {
    return text.isBlank() || DECIMAL.matcher(text).matches();
  }

  /** Returns the values of a Vector or an array that is not null. */
  public double[] numbers(InternalRow cells) {
    if (!(field.dataType() instanceof ArrayType array)) {
      return SparkInternals.vector(cells, ordinal).toArray();
    }
    ArrayData elements = cells.getArray(ordinal);
    return IntStream.range(0, elements.numElements())
        .mapToDouble(i -> number(elements, i, array.elementType()))
        .toArray();
  }

  /** Returns the text of a category, or those of a list's ids. That of a null is empty. */
  public List<String> texts(InternalRow cells, Kind kind) {
    if (kind != Kind.LIST) {
      return List.of(text(cells, ordinal, field.dataType()));
    }
    if (isNull(cells)) {
      return List.of();
    }
    ArrayData ids = cells.getArray(ordinal);
    DataType type = ((ArrayType) field.dataType()).elementType();
    return IntStream.range(0, ids.numElements()).mapToObj(i -> text(ids, i, type)).toList();
  }

  /** Returns what reads this column's Vectors of a width. */
  public NumberReader vectors(int width) {
    return new NumberReader(field, new Field(field.name(), width), null, Centring.NONE);
  }

  private static double number(SpecializedGetters cells, int at, DataType type) {
    if (cells.isNullAt(at)) {
      return Double.NaN;
    } else if (type instanceof DoubleType) {
      return cells.getDouble(at);
    } else if (type instanceof BooleanType) {
      return cells.getBoolean(at) ? 1 : 0;
    } else if (type instanceof DecimalType decimal) {
      return cells.getDecimal(at, decimal.precision(), decimal.scale()).toDouble();
    } else if (type instanceof DateType) {
      return cells.getInt(at) * (double) CalendarParts.SECONDS_PER_DAY;
    }
    double stored = ((Number) cells.get(at, type)).doubleValue();
    return type instanceof NumericType ? stored : stored / MICROS_PER_SECOND;
  }

  /** 7 and 7.0 are one category, so that a column may change its type after the fit. */
  private static String text(SpecializedGetters cells, int at, DataType type) {
    if (cells.isNullAt(at)) {
      return "";
    } else if (type instanceof DateType) {
      return LocalDate.ofEpochDay(cells.getInt(at)).toString();
    } else if (!(type instanceof NumericType) || Columns.isInteger(type)) {
      return cells.get(at, type).toString();
    } else if (!(type instanceof DecimalType) && !Double.isFinite(number(cells, at, type))) {
      return "";
    }
    return new BigDecimal(cells.get(at, type).toString()).stripTrailingZeros().toPlainString();
  }
}
