package cortado.runtime.graph;

import cortado.kernels.Backend;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What one node computes, with its options but without its weights. Immutable. */
public interface Layer extends Serializable {
  /** Whether a gradient passes into an input. */
  enum Propagation {
    /** As for labels, selectors and indices. */
    NEVER,
    /** The net stops it here. */
    STOPPED,
    IF_NEEDED,
    /** The net asks for it, even for one of its own inputs. */
    ALWAYS
  }

  /** Returns its kind in its format's words, for people to read. Decisions go by {@link #role}. */
  String type();

  /** Returns a text that differs wherever the maths does, by which a checkpoint knows its fit. */
  String definition();

  /** Checks the inputs, declares the parameters in order, and sets the outputs. */
  void apply(LayerContext context);

  default Role role() {
    return Role.OTHER;
  }

  default Propagation propagation(int input) {
    return Propagation.IF_NEEDED;
  }

  /** Whether an output depends on an input. What no wanted output needs is not computed. */
  default boolean needs(int output, int input) {
    return true;
  }

  /** Returns how much an output counts in the total loss. */
  default float lossWeight(int output) {
    return 0;
  }

  /** Whether users can ask for an output by its name. */
  default boolean names(int output) {
    return true;
  }

  /** Returns the options of its first parameters. Any others have the defaults. */
  default List<ParameterOptions> parameters() {
    return List.of();
  }

  /**
   * Whether it compares all rows of a batch with each other, on the way to a loss. It and the
   * layers after it have no parameters, and a gradient passes only into its first input.
   */
  default boolean comparesRows() {
    return false;
  }

  default Backend.Engine engine() {
    return Backend.Engine.FASTEST;
  }

  /** Returns the form that changes no statistics of its own in training. */
  default Layer frozen() {
    return this;
  }

  /** Returns the label that a measure leaves out, if any. */
  default @Nullable Integer ignoredLabel() {
    return null;
  }

  /**
   * Returns a measure that takes one more input of that name, with a weight for each row; nothing
   * if it is no measure or has such weights already.
   */
  default Optional<Layer> weightedBy(String weights) {
    return Optional.empty();
  }

  /**
   * Returns the first of the axes that a head's outputs replace; negative to count from the end.
   */
  default int headAxis() {
    return 1;
  }

  /** Whether fresh weights would all be equal, so that its outputs could never differ. */
  default boolean startsSymmetric() {
    return false;
  }
}
