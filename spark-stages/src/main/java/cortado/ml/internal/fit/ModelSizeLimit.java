package cortado.ml.internal.fit;

import cortado.runtime.BadInputException;
import cortado.runtime.Weights;
import java.util.function.Supplier;

/**
 * The largest model that a fit's caller can take. A larger one is refused before it is trained.
 *
 * @param setting the Spark setting that gives the limit
 */
public record ModelSizeLimit(long bytes, String setting) {
  private static final ThreadLocal<ModelSizeLimit> CURRENT = new ThreadLocal<>();

  /** Applies the limit to the fits that {@code work} runs on this thread. */
  public <T> T during(Supplier<T> work) {
    CURRENT.set(this);
    try {
      return work.get();
    } finally {
      CURRENT.remove();
    }
  }

  static void require(Weights weights) {
    ModelSizeLimit limit = CURRENT.get();
    if (limit != null && weights.bytes() > limit.bytes) {
      throw new BadInputException(
          "the model would take %d bytes, and the server keeps at most %d for one; raise %s"
              .formatted(weights.bytes(), limit.bytes, limit.setting));
    }
  }
}
