package cortado.ml.internal.input;

import cortado.runtime.BadInputException;
import cortado.runtime.data.RaggedInputs;
import cortado.runtime.data.RowBuffer;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;

/** Reads all of a row's columns, and checks that the net takes their lengths. */
public final class RowReader {
  private final List<ColumnReader> readers;
  private final List<String> columns;
  private final RaggedInputs ragged;
  private final int[] ordinals;
  private final RowBuffer buffer;

  /** For rows that have just the readers' columns. */
  public RowReader(List<ColumnReader> readers, RaggedInputs ragged) {
    this(readers, ragged, IntStream.range(0, readers.size()).toArray());
  }

  /** For rows that have the readers' columns at {@code ordinals}. */
  public RowReader(List<ColumnReader> readers, RaggedInputs ragged, int[] ordinals) {
    this.readers = readers;
    this.ragged = ragged;
    this.ordinals = ordinals;
    columns = readers.stream().map(ColumnReader::name).toList();
    buffer = new RowBuffer(ColumnReader.fields(readers));
  }

  /**
   * Returns the row, which holds until the next is read.
   *
   * @throws BadInputException if it is invalid
   */
  public RowBuffer read(InternalRow row) {
    return read(row, null);
  }

  /** Also writes the floats that a row without ragged fields stands for. */
  public RowBuffer read(InternalRow row, @Nullable FloatBuffer floats) {
    buffer.clear();
    for (int i = 0, at = 0; i < ordinals.length; i++) {
      ColumnReader reader = readers.get(i);
      int width = floats == null ? 0 : reader.field().width();
      reader.encode(row, ordinals[i], buffer, floats == null ? null : floats.slice(at, width));
      at += width;
    }
    ragged.require(buffer, columns);
    return buffer;
  }
}
