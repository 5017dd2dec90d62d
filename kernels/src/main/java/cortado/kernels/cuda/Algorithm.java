package cortado.kernels.cuda;

import java.util.function.IntFunction;
import java.util.function.ToIntBiFunction;
import java.util.function.ToIntFunction;
import jcuda.jcudnn.cudnnDeterminism;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One of cuDNN's ways to run a pass of a convolution, with its workspace. Neither timings nor the
 * free memory enter the choice, so that every run on one kind of GPU gives the same bits.
 */
record Algorithm(int id, Scratch.Area workspace, long bytes) {
  private static final Logger LOG = LoggerFactory.getLogger(Algorithm.class);
  private static final long MAX_WORKSPACE = 1L << 30;

  /** On a small GPU, a workspace takes no more than one part in this many of the memory. */
  private static final int MEMORY_SHARE = 16;

  /** An entry of the heuristics' list. JCudnn loses its math type, and with it the workspace. */
  record Candidate(int id, int status, int determinism) {}

  /**
   * Takes the first deterministic algorithm that the heuristics list and whose workspace fits.
   *
   * @param search runs the heuristics, stores their count and returns a status
   * @param found reads one entry of their list
   * @param measure stores an algorithm's workspace for our math type and returns a status
   */
  static Algorithm choose(
      Plan plan,
      ToIntFunction<int[]> search,
      IntFunction<Candidate> found,
      ToIntBiFunction<Integer, long[]> measure) {
    int count = count(search);
    long limit = Math.min(MAX_WORKSPACE, plan.backend().device().totalBytes() / MEMORY_SHARE);
    for (int i = 0; i < count; i++) {
      Candidate candidate = found.apply(i);
      long[] bytes = {0};
      if (candidate.status == 0
          && candidate.determinism == cudnnDeterminism.CUDNN_DETERMINISTIC
          && measure.applyAsInt(candidate.id, bytes) == 0
          && bytes[0] <= limit) {
        return new Algorithm(candidate.id, plan.scratch(bytes[0]), bytes[0]);
      }
    }
    String reason = "cuDNN offers no deterministic algorithm whose workspace fits";
    LOG.warn("Using a slower GPU kernel for a convolution or matrix product: {}", reason);
    throw new Cudnn.Unsupported(reason);
  }

  /** After a failed search, JCudnn tries to copy an uninitialised number of entries. */
  private static int count(ToIntFunction<int[]> search) {
    int[] count = {0};
    try {
      return search.applyAsInt(count) == 0 ? count[0] : 0;
    } catch (ArrayIndexOutOfBoundsException e) {
      return 0;
    }
  }
}
