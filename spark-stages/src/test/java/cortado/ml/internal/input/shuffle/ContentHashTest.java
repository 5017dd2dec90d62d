package cortado.ml.internal.input.shuffle;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.ml.internal.catalyst.SparkInternals;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.junit.jupiter.api.Test;

class ContentHashTest {
  private static final UnsafeProjection BINARY =
      UnsafeProjection.create(new DataType[] {SparkInternals.VECTOR});

  @Test
  void equalVectorsHashAlikeHoweverTheyAreStored() {
    long dense = hash(Vectors.dense(0, 2.5, -0.0, 7));
    assertThat(hash(Vectors.sparse(4, new int[] {1, 3}, new double[] {2.5, 7}))).isEqualTo(dense);
    assertThat(hash(Vectors.sparse(4, new int[] {0, 1, 3}, new double[] {0, 2.5, 7})))
        .isEqualTo(dense);
    assertThat(hash(Vectors.dense(0, 7, 0, 2.5))).isNotEqualTo(dense);
  }

  @Test
  void noTwoVectorsOfFlagsCollide() {
    int width = 16;
    assertThat(
            IntStream.range(0, 1 << width)
                .mapToObj(bits -> IntStream.range(0, width).mapToDouble(i -> (bits >> i) & 1))
                .mapToLong(flags -> hash(Vectors.dense(flags.toArray())))
                .distinct()
                .count())
        .isEqualTo(1 << width);
  }

  @Test
  void aNumberHashesAlikeInEveryTypeAndLargeIdsDiffer() {
    long seven = hash(DataTypes.IntegerType, 7);
    assertThat(hash(DataTypes.DoubleType, 7.0)).isEqualTo(seven);
    assertThat(hash(DataTypes.createDecimalType(), Decimal.apply(7))).isEqualTo(seven);
    assertThat(hash(DataTypes.LongType, Long.MAX_VALUE - 1))
        .isNotEqualTo(hash(DataTypes.LongType, Long.MAX_VALUE - 2));
  }

  private static long hash(Vector vector) {
    InternalRow row =
        new GenericInternalRow(new Object[] {SparkInternals.VECTOR.serialize(vector)});
    return ContentHash.forType(SparkInternals.VECTOR).of(BINARY.apply(row), 0);
  }

  private static long hash(DataType type, Object value) {
    return ContentHash.forType(type).of(new GenericInternalRow(new Object[] {value}), 0);
  }
}
