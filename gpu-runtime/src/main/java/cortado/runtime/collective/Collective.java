package cortado.runtime.collective;

import cortado.runtime.layout.Parameter;
import cortado.runtime.layout.SparseRows;
import java.io.IOException;
import java.util.List;

/**
 * What a group of workers computes together. All make the same calls in the same order, one at a
 * time, and all get the same result. Sums are taken in the order of the ranks, so their bits do not
 * depend on where they are taken.
 */
public interface Collective {
  int rank();

  int size();

  /** Replaces a range of values with its sum over all workers. */
  void sum(float[] values, int from, int to) throws IOException;

  /** Returns the sum of all workers' gradients of some tables. */
  List<SparseRows> sumRows(List<Parameter> tables, List<SparseRows> gradients) throws IOException;

  /** Returns every worker's values in the order of the ranks. They may differ in number. */
  List<float[]> gather(float[] own) throws IOException;

  /** Returns how many values are worth collecting for one {@link #sum}. */
  int leastWorthSumming();

  /** Returns where a rank's slice of so many values starts, if they are shared evenly. */
  static int sliceStart(int count, int rank, int size) {
    return (int) ((long) count * rank / size);
  }
}
