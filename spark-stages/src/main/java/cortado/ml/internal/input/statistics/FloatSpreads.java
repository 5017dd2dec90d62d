package cortado.ml.internal.input.statistics;

import cortado.ml.internal.input.ColumnReader;
import cortado.runtime.BadInputException;
import cortado.runtime.model.Spread;
import java.nio.FloatBuffer;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.InternalRow;

/** The weighted means and deviations of columns, once their values have become floats. */
public final class FloatSpreads {
  private FloatSpreads() {}

  /** Returns a spread of the valid rows for each reader. The first gives the rows' weights. */
  public static List<Spread> of(Dataset<?> data, List<ColumnReader> readers) {
    return Stream.of(new Pass(readers).over(ColumnReader.rows(data, readers), Moments[].class))
        .map(Moments::spread)
        .toList();
  }

  private record Pass(List<ColumnReader> readers) implements RowFold<Moments[]> {
    @Override
    public Moments[] ofPartition(Iterator<InternalRow> rows) {
      float[][] values =
          readers.stream().map(reader -> new float[reader.field().width()]).toArray(float[][]::new);
      Moments[] moments =
          Stream.of(values).map(each -> new Moments(each.length)).toArray(Moments[]::new);
      while (rows.hasNext()) {
        InternalRow row = rows.next();
        try {
          for (int i = 0; i < values.length; i++) {
            readers.get(i).read(row, i, FloatBuffer.wrap(values[i]));
          }
        } catch (BadInputException invalid) {
          continue; // The fit reports or skips the row.
        }
        float weight = values[0][0];
        for (int i = 0; weight > 0 && i < values.length; i++) {
          float[] each = values[i];
          moments[i].add(
              IntStream.range(0, each.length).mapToDouble(j -> each[j]).toArray(), weight);
        }
      }
      return moments;
    }

    @Override
    public Moments[] merge(Moments[] first, Moments[] second) {
      IntStream.range(0, first.length).forEach(i -> first[i].add(second[i]));
      return first;
    }
  }
}
