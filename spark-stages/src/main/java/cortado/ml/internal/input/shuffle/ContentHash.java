package cortado.ml.internal.input.shuffle;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.StoredVector;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * Hashes a Vector or a struct of raw columns by its values, however they are stored. Spark's own
 * hash would tell a sparse Vector from an equal dense one, and compile code for every column.
 */
public interface ContentHash extends Serializable {
  long TRUE = XXH64.hashUTF8String(UTF8String.fromString("true"), 0);
  long FALSE = XXH64.hashUTF8String(UTF8String.fromString("false"), 0);

  /** Hashes a cell that is not null. */
  long ofValue(SpecializedGetters cells, int at);

  default long of(SpecializedGetters cells, int at) {
    return cells.isNullAt(at) ? 0 : ofValue(cells, at);
  }

  /** Returns what folds the hashes of some columns into a row's key, which is a long. */
  static CachedRows.Finish foldedInto(String key, StructType schema, List<StructField> columns) {
    int at = schema.fieldIndex(key);
    int[] ordinals = columns.stream().mapToInt(field -> schema.fieldIndex(field.name())).toArray();
    ContentHash[] hashes =
        columns.stream().map(field -> forType(field.dataType())).toArray(ContentHash[]::new);
    return row -> {
      for (int i = 0; i < ordinals.length; i++) {
        row.setLong(at, XXH64.hashLong(hashes[i].of(row, ordinals[i]), row.getLong(at)));
      }
    };
  }

  static ContentHash forType(DataType type) {
    if (type.equals(SparkInternals.VECTOR)) {
      return (cells, at) -> ofVector(new StoredVector(cells, at));
    } else if (type instanceof StructType struct) {
      return forStruct(struct);
    } else if (type instanceof ArrayType array) {
      return forArray(forType(array.elementType()));
    } else if (type instanceof StringType) {
      return (cells, at) -> XXH64.hashUTF8String(cells.getUTF8String(at), 0);
    } else if (type instanceof BooleanType) {
      return (cells, at) -> cells.getBoolean(at) ? TRUE : FALSE;
    }
    return new OfNumber(type);
  }

  /** Dates and times are stored as numbers too. */
  record OfNumber(DataType type) implements ContentHash {
    @Override
    public long ofValue(SpecializedGetters cells, int at) {
      Object stored = cells.get(at, type);
      Number number =
          stored instanceof Decimal decimal ? decimal.toJavaBigDecimal() : (Number) stored;
      // The long tells ids apart that are too large for a double.
      return XXH64.hashLong(
          Double.doubleToLongBits(number.doubleValue() + 0.0), number.longValue());
    }
  }

  private static ContentHash forStruct(StructType type) {
    // Columns of one type share a function, which keeps the task of a wide table small.
    var byType = new HashMap<DataType, ContentHash>();
    ContentHash[] fields =
        Stream.of(type.fields())
            .map(StructField::dataType)
            .map(each -> byType.computeIfAbsent(each, ContentHash::forType))
            .toArray(ContentHash[]::new);
    return (cells, at) -> {
      InternalRow struct = cells.getStruct(at, fields.length);
      long hash = 0;
      for (int i = 0; i < fields.length; i++) {
        hash = XXH64.hashLong(fields[i].of(struct, i), hash);
      }
      return hash;
    };
  }

  private static ContentHash forArray(ContentHash element) {
    return (cells, at) -> {
      ArrayData array = cells.getArray(at);
      long hash = 0;
      for (int i = 0; i < array.numElements(); i++) {
        hash = XXH64.hashLong(element.of(array, i), hash);
      }
      return hash;
    };
  }

  /** A sum to which zeros add nothing. Unlike the links of a chain, its terms overlap in time. */
  private static long ofVector(StoredVector vector) {
    long sum = vector.size();
    for (int i = 0; i < vector.count(); i++) {
      long bits = Double.doubleToLongBits(vector.value(i) + 0.0);
      // A mask, since no processor could predict where the zeros are.
      sum += XXH64.hashLong(bits, vector.index(i)) & ((bits | -bits) >> (Long.SIZE - 1));
    }
    return sum;
  }
}
