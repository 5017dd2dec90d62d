package cortado.ml.internal.input.shuffle;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.ClassNames;
import java.nio.ByteBuffer;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;

/** Rows' labels, keyed by a hash of their inputs, from which copies are counted. */
@SuppressWarnings(
    "serial") // javac warns of lambdas that call private methods in packages named internal.
public final class KeyedLabels {
  private KeyedLabels() {}

  /**
   * Takes three columns: a key, a hash of the labels, and an array of classes. A row's bytes have
   * that hash and those of the classes that a net can have.
   */
  public static JavaRDD<KeyedRow> of(Dataset<?> data) {
    return SparkInternals.rows(data).map(KeyedLabels::keyed);
  }

  private static KeyedRow keyed(InternalRow row) {
    ArrayData classes = row.isNullAt(2) ? null : row.getArray(2);
    int count = classes == null ? 0 : classes.numElements();
    ByteBuffer value = ByteBuffer.allocate(Long.BYTES + count * Integer.BYTES);
    value.putLong(row.getLong(1));
    for (int i = 0; classes != null && i < count; i++) {
      int name = classes.isNullAt(i) ? -1 : classes.getInt(i);
      if (name >= 0 && name <= ClassNames.MAX_CLASSES) {
        value.putInt(name);
      }
    }
    return new KeyedRow(row.getLong(0), value.flip());
  }
}
