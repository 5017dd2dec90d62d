package cortado.runtime.graph;

import cortado.kernels.Layout;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.Blob;
import cortado.runtime.autograd.Tape;
import cortado.runtime.autograd.Value;
import java.util.Optional;
import java.util.function.Supplier;

/** What a layer sees of the program that it is being written into. */
public interface LayerContext {
  /** Whether the layer runs in the train phase. */
  boolean training();

  Tape tape();

  /** Returns the layout that the backend wants for convolution and pooling. */
  Layout imageLayout();

  /** Likewise for a convolution's weights. */
  Layout filterLayout();

  int inputs();

  Value input(int index);

  /** Whether that output exists and something reads it. */
  boolean wants(int output);

  void output(int index, Value value);

  /** Offers to fold a per-channel scale and shift into the first output, for its only reader. */
  void offer(Rescaler rescaler);

  /** Returns the first input with a scale and shift folded in, if its layer has offered that. */
  Optional<Value> rescaled(Value scale, Value shift);

  /** Declares the next learned parameter. */
  Value parameter(Shape shape, Initializer initializer);

  /** Declares the next parameter as one that starts at 0 and that no solver touches. */
  Value statistic(Shape shape);

  /** Returns values between 0 and 1, laid out like {@code model}, that differ at each step. */
  Value random(Tensor model);

  /** Returns the source of another such draw, for an operation that makes it itself. */
  RandomSource randomSource();

  /** Returns a flag for an index that is not from 0 to {@code limit - 1}; {@code what} names it. */
  default Tensor indexFault(String what, int limit) {
    return fault(what, 0, limit);
  }

  /**
   * Likewise for a whole number from {@code least} to {@code limit - 1}, a range that includes 0.
   */
  Tensor fault(String what, int least, int limit);

  /** Keeps the rows at which an input is not 0, and returns their indices. */
  Value selectRows(int selector);

  /** Returns numbers from the layer's definition, which are not a parameter. */
  Value literal(Blob blob);

  /**
   * Says that the outputs combine or rearrange the axes from {@code from} up to {@code to} of each
   * input that has no {@link #route}. Their other axes keep their places.
   */
  void combines(int from, int to);

  /** Says where one input's axes go in the outputs. */
  void route(int input, Route route);

  /** Says that the outputs take nothing from an input but the extents of the combined axes. */
  void readsOnlyShape(int input);

  /** Whether an input is T x N, with the rows of the batch along axis 1. */
  boolean holdsSequences(int input);

  /** Returns how an input's tokens make up rows, or nothing if it holds no tokens. */
  Optional<Packing> packing(int input);

  /** Says that the outputs have one entry for each row, made from that row's tokens. */
  void poolsTokens();

  /** Says that each row of the outputs depends on statistics of this worker's whole batch. */
  void usesBatchStatistics();

  /** Returns what the layers of one front end keep for each other while one program is planned. */
  <T> T shared(Class<T> type, Supplier<T> first);

  /** Refuses the net unless the condition holds. The message gains the file, line and layer. */
  default void require(boolean condition, String problem) {
    if (!condition) {
      throw new IllegalArgumentException(problem);
    }
  }
}
