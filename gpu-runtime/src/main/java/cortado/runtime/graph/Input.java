package cortado.runtime.graph;

import cortado.kernels.DataType;
import cortado.kernels.Shape;
import cortado.runtime.pixels.Augmentation;
import cortado.runtime.pixels.ImageProcessing;
import cortado.runtime.pixels.Preprocessing;
import java.util.Optional;

/** A layer whose outputs are fed from outside. */
public interface Input extends Layer {
  /** Returns what an output is fed, or throws {@link BadInputException} if that is not known. */
  Port port(int output);

  /** Returns the port's type, which a file gives even where it leaves the shape to the caller. */
  default DataType type(int output) {
    return port(output).type();
  }

  /** Likewise, whether the port's lengths are {@link Lengths#PACKED}. */
  default boolean isPacked(int output) {
    return port(output).lengths() == Lengths.PACKED;
  }

  /** Returns what happens to each row on the host, after any {@link #augmentation}. */
  default Optional<Preprocessing> preprocessing(int output) {
    return Optional.empty();
  }

  /** Returns how image files become an output's values, if the net's own files say so. */
  default Optional<ImageProcessing> processing(int output) {
    return Optional.empty();
  }

  /** Whether the net itself replaces NaN in an output, so that it is no invalid value. */
  default boolean takesMissing(int output) {
    return false;
  }

  /** Whether an output's images are height x width x channels, as Keras has them. */
  default boolean hasChannelsLast(int output) {
    return false;
  }

  /**
   * Whether the net's batches are computed in parts where they would take too much memory. Layers
   * that take statistics across rows then see only their part.
   */
  default boolean allowsParts() {
    return false;
  }

  /** Returns how an output's images are moved and mirrored in training, if they are. */
  default Optional<Augmentation> augmentation(int output) {
    return Optional.empty();
  }

  /**
   * Returns this layer with an output whose images are moved and mirrored at random.
   *
   * @param margin the pixels that the rows will have to spare on every side
   */
  Input augmented(int output, int margin, int shift, boolean mirror);

  /** Returns an output's shape as the net sees it, after any crop. */
  default Shape shape(int output) {
    Shape stored = port(output).shape();
    return preprocessing(output)
        .map(steps -> stored.axes(0, 1).concat(steps.result()))
        .orElse(stored);
  }

  @Override
  default String type() {
    return "Input";
  }

  @Override
  default Role role() {
    return Role.INPUT;
  }

  @Override
  default void apply(LayerContext context) {
    throw new IllegalStateException("an input is fed, not computed");
  }
}
