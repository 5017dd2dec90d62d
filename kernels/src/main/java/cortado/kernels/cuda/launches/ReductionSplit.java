package cortado.kernels.cuda.launches;

import cortado.kernels.Tensor;
import cortado.kernels.cuda.exec.Launch;

/**
 * How a reduction is shared out: the terms of each result are cut into parts, and a team of threads
 * takes each part. Only shapes decide this, so the order of additions is the same on every GPU.
 *
 * @param adjacent whether neighbours in memory are terms of one result, rather than of the next
 */
record ReductionSplit(int results, int terms, int parts, boolean adjacent) {
  private static final int WARP = 32;

  /** With fewer terms than this for each thread, combining costs more than it saves. */
  private static final int MIN_SHARE = 8;

  /** Likewise for a second launch that adds up the parts. */
  private static final int MIN_SHARE_TO_SPLIT = 32;

  /** About as many threads as the largest GPUs hold. */
  private static final int FULL_GPU = 1 << 18;

  /** One team for each result. */
  static ReductionSplit whole(int results, int terms, boolean adjacent) {
    return new ReductionSplit(results, terms, 1, adjacent);
  }

  /** One team for each position of a tensor with channels. */
  static ReductionSplit acrossChannels(Tensor t) {
    return whole(t.dim(0) * t.dim(2), t.dim(1), t.dim(2) == 1);
  }

  /** One team for each channel. */
  static ReductionSplit acrossPositions(Tensor t) {
    return whole(t.dim(1), t.dim(0) * t.dim(2), t.dim(2) > 1);
  }

  ReductionSplit inParts(int count) {
    return new ReductionSplit(results, terms, count, adjacent);
  }

  /** Cuts long sums into parts if there are too few of them to fill a GPU. */
  ReductionSplit split() {
    long useful = Math.min(FULL_GPU / threads(), terms / (size() * MIN_SHARE));
    return terms < size() * MIN_SHARE_TO_SPLIT ? this : inParts((int) Math.max(useful, 1));
  }

  int tasks() {
    return results * parts;
  }

  long threads() {
    return (long) tasks() * size();
  }

  /** Returns the struct in {@code teams.cuh}. */
  int[] struct() {
    return new int[] {results, terms, parts, size(), adjacent ? 1 : 0};
  }

  /** Where results are neighbours, a block keeps enough of them for a warp to read in one piece. */
  private int size() {
    int limit = adjacent ? Launch.BLOCK : Launch.BLOCK / Math.min(results, WARP);
    return Integer.highestOneBit(Math.max(1, Math.min(terms / parts / MIN_SHARE, limit)));
  }
}
