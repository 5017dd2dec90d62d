package cortado.runtime.format.caffe.layers;

import cortado.kernels.Layout;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.Blob;
import cortado.runtime.autograd.Tape;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe;
import cortado.runtime.format.schema.Caffe.FillerParameter;
import cortado.runtime.format.schema.Caffe.LayerParameter;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.Packing;
import cortado.runtime.graph.Rescaler;
import cortado.runtime.graph.Route;
import cortado.runtime.nn.Dropouts;
import java.util.Optional;

/**
 * A {@link LayerContext} in Caffe's words, with the layer's definition and checks of its options.
 */
record CaffeContext(LayerContext layerContext, LayerParameter options) {
  /** A layer may name a phase of its own. */
  boolean training() {
    return options.hasPhase() ? options.getPhase() == Caffe.Phase.TRAIN : layerContext.training();
  }

  Tape tape() {
    return layerContext.tape();
  }

  Layout imageLayout() {
    return layerContext.imageLayout();
  }

  Layout filterLayout() {
    return layerContext.filterLayout();
  }

  int bottoms() {
    return layerContext.inputs();
  }

  Value bottom(int index) {
    return layerContext.input(index);
  }

  boolean wants(int top) {
    return layerContext.wants(top);
  }

  void top(int index, Value value) {
    layerContext.output(index, value);
  }

  void offer(Rescaler rescaler) {
    layerContext.offer(rescaler);
  }

  Optional<Value> rescaled(Value scale, Value shift) {
    return layerContext.rescaled(scale, shift);
  }

  Value parameter(Shape shape, FillerParameter filler) {
    return layerContext.parameter(shape, new Fillers.Filler(filler));
  }

  Value random(Tensor model) {
    return layerContext.random(model);
  }

  /** Goes by {@link #training}, and not by the net's phase. */
  Value dropout(Value x, float ratio) {
    return training() ? Dropouts.dropped(layerContext, x, ratio) : x;
  }

  Tensor indexFault(String what, int limit) {
    return layerContext.indexFault(what, limit);
  }

  Value selectRows(int selector) {
    return layerContext.selectRows(selector);
  }

  Value literal(Blob blob) {
    return layerContext.literal(blob);
  }

  void combines(int from, int to) {
    layerContext.combines(from, to);
  }

  void route(int bottom, Route route) {
    layerContext.route(bottom, route);
  }

  void readsOnlyShape(int bottom) {
    layerContext.readsOnlyShape(bottom);
  }

  boolean holdsSequences(int bottom) {
    return layerContext.holdsSequences(bottom);
  }

  /** Returns how the first bottom's tokens make up rows, or refuses a bottom without tokens. */
  Packing packing() {
    return layerContext
        .packing(0)
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "bottom \"%s\" has one entry for each row; expected the tokens of a sequence, which come from a SequenceInput (NetBuilder's sequence)"
                        .formatted(options.getBottom(0))));
  }

  /** Returns the first bottom, which has to be [tokens, width]. */
  Value tokenVectors() {
    Value x = bottom(0);
    require(
        x.rank() == 2,
        "the tokens of bottom \"%s\" have shape %s; expected a vector for each, as an embedding gives"
            .formatted(options.getBottom(0), x.shape().axes(1, x.rank())));
    return x;
  }

  void poolsTokens() {
    layerContext.poolsTokens();
  }

  void require(boolean condition, String problem) {
    layerContext.require(condition, problem);
  }

  /** Returns an axis of a value, counting from the end if it is negative. */
  int axis(String option, int axis, Value of) {
    require(
        axis >= -of.rank() && axis < of.rank(),
        "%s is %d, but the bottom has shape %s; expected %d to %d"
            .formatted(option, axis, of.shape(), -of.rank(), of.rank() - 1));
    return Math.floorMod(axis, of.rank());
  }

  /** Returns the first bottom's axis that {@code axis} names, or the older option for it. */
  int axis(boolean hasAxis, int axis, String older, boolean hasOlder, int olderAxis) {
    require(!(hasAxis && hasOlder), "it has both axis and " + older + "; expected one of them");
    return hasOlder
        ? axis(older, atLeast(0, older, olderAxis), bottom(0))
        : axis("axis", axis, bottom(0));
  }

  /** Returns an unsigned option, which must be at least {@code min} and below 2^31. */
  int atLeast(int min, String option, int value) {
    require(
        value >= min,
        option + " is " + Integer.toUnsignedString(value) + "; expected " + min + " to 2^31 - 1");
    return value;
  }

  void requireRank(Value value, LayerType.Arity rank) {
    require(
        rank.allows(value.rank()),
        "a bottom has shape " + value.shape() + "; expected " + rank + " axes");
  }

  /** Refuses bottoms whose shapes are not all the first one's. */
  void requireEqualShapes() {
    for (int i = 1; i < bottoms(); i++) {
      requireShape(i, bottom(0).shape());
    }
  }

  void requireShape(int index, Shape expected) {
    require(
        bottom(index).shape().equals(expected),
        "bottom \"%s\" has shape %s; expected %s"
            .formatted(options().getBottom(index), bottom(index).shape(), expected));
  }

  /**
   * Returns a bottom that has one value for each element of {@code shape}, in that shape, whose
   * axes stand for the first bottom's. {@code why} says why it needs that many.
   */
  Value matching(int index, Shape shape, String why) {
    Value value = bottom(index);
    require(
        value.count() == shape.count(),
        "bottom \"%s\" has shape %s; expected %d values, %s"
            .formatted(options().getBottom(index), value.shape(), shape.count(), why));
    route(index, Route.reshaping(value.shape(), shape));
    return value.reshape(shape);
  }
}
