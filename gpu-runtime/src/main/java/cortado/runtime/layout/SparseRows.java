package cortado.runtime.layout;

import cortado.runtime.autograd.RowGradient;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A {@link RowGradient} on the host, where those of several batches or workers are added.
 *
 * @param indices rising
 * @param values a row of {@code width} floats for each index
 */
@SuppressWarnings("ArrayRecordComponent") // It is never compared.
public record SparseRows(int width, int[] indices, float[] values) {
  /** Takes rows in any order, and leaves out those whose index is negative. */
  public static SparseRows sorted(int width, int[] indices, float[] values) {
    long[] order =
        IntStream.range(0, indices.length)
            .filter(i -> indices[i] >= 0)
            .mapToLong(i -> (long) indices[i] << Integer.SIZE | i)
            .sorted()
            .toArray();
    var rows = new SparseRows(width, new int[order.length], new float[order.length * width]);
    for (int i = 0; i < order.length; i++) {
      int place = (int) order[i];
      rows.indices[i] = indices[place];
      System.arraycopy(values, place * width, rows.values, i * width, width);
    }
    return rows;
  }

  /** Adds two gradients of the same tables. An empty list stands for zeros. */
  public static List<SparseRows> sum(List<SparseRows> first, List<SparseRows> second) {
    return first.isEmpty()
        ? second
        : IntStream.range(0, first.size()).mapToObj(i -> first.get(i).plus(second.get(i))).toList();
  }

  /** Adds several in their order. */
  public static List<SparseRows> sum(List<List<SparseRows>> gradients) {
    return gradients.stream().reduce(List.of(), SparseRows::sum);
  }

  /** Returns copies of the rows in so many parts, with the index i in part i mod {@code parts}. */
  public List<SparseRows> partition(int parts) {
    int[] counts = new int[parts];
    Arrays.stream(indices).forEach(index -> counts[index % parts]++);
    List<SparseRows> partitions =
        Arrays.stream(counts)
            .mapToObj(count -> new SparseRows(width, new int[count], new float[count * width]))
            .toList();
    for (int row = indices.length - 1; row >= 0; row--) {
      SparseRows part = partitions.get(indices[row] % parts);
      int place = --counts[indices[row] % parts];
      part.indices[place] = indices[row];
      System.arraycopy(values, row * width, part.values, place * width, width);
    }
    return partitions;
  }

  /** Undoes {@link #partition}. */
  public static SparseRows joined(List<SparseRows> parts) {
    int width = parts.get(0).width;
    int[] indices = parts.stream().flatMapToInt(part -> Arrays.stream(part.indices)).toArray();
    FloatBuffer values = FloatBuffer.allocate(indices.length * width);
    parts.forEach(part -> values.put(part.values));
    return sorted(width, indices, values.array());
  }

  private SparseRows plus(SparseRows other) {
    int[] union = Arrays.copyOf(indices, indices.length + other.indices.length);
    System.arraycopy(other.indices, 0, union, indices.length, other.indices.length);
    Arrays.sort(union);
    int count = 0;
    for (int i = 0; i < union.length; i++) {
      if (count == 0 || union[i] != union[count - 1]) {
        union[count++] = union[i];
      }
    }
    var sum = new SparseRows(width, Arrays.copyOf(union, count), new float[count * width]);
    addTo(sum);
    other.addTo(sum);
    return sum;
  }

  private void addTo(SparseRows sum) {
    for (int row = 0, place = 0; row < indices.length; row++) {
      while (sum.indices[place] != indices[row]) {
        place++;
      }
      for (int i = 0; i < width; i++) {
        sum.values[place * width + i] += values[row * width + i];
      }
    }
  }
}
