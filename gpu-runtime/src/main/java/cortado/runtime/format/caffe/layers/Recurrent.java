package cortado.runtime.format.caffe.layers;

import cortado.kernels.Layout;
import cortado.kernels.Shape;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.RecurrentParameter;
import cortado.runtime.graph.Role;
import java.util.ArrayList;
import java.util.List;

/**
 * A layer unrolled over T x N x ... inputs. The bottoms are the inputs; T x N markers that are 0
 * where a sequence starts; optionally an N x ... input for all steps; and, with {@code
 * expose_hidden}, the first states, 1 x N x outputs each. The last states are then further tops.
 */
abstract class Recurrent implements LayerType {
  /** The steps are unrolled, so planning takes time and memory for each. */
  static final int MAX_STEPS = 4096;

  private final int states;
  private final int gates;

  /** The first of the states is the hidden one, from which the gates are computed. */
  Recurrent(int states, int gates) {
    this.states = states;
    this.gates = gates;
  }

  /**
   * Returns the next states, N x outputs each.
   *
   * @param sums the inputs of all the gates, side by side
   * @param continues N x 1 factors for the earlier states, which the sums already include
   */
  abstract List<Value> step(Value sums, List<Value> earlier, Value continues);

  /** Returns the top from the hidden states of all steps, T N x outputs. */
  abstract Value output(CaffeContext context, Value hidden);

  @Override
  public Role role() {
    return Role.TIME_MAJOR;
  }

  @Override
  public Arity bottoms() {
    return new Arity(2, 3 + states);
  }

  @Override
  public Arity tops(int bottoms) {
    return new Arity(1, 1 + states);
  }

  @Override
  public boolean takesGradient(int bottom, int bottoms) {
    return bottom != 1;
  }

  @Override
  public void apply(CaffeContext context) {
    RecurrentParameter p = context.options().getRecurrentParam();
    int exposed = p.getExposeHidden() ? states : 0;
    requireCount(context, "bottoms", context.bottoms(), new Arity(2 + exposed, 3 + exposed));
    requireCount(context, "tops", context.options().getTopCount(), Arity.exactly(1 + exposed));
    Value x = context.bottom(0);
    context.requireRank(x, Arity.atLeast(2));
    context.requireShape(1, x.shape().axes(0, 2));
    int steps = x.dim(0);
    context.require(
        steps > 0 && steps <= MAX_STEPS,
        "the bottom has shape " + x.shape() + "; expected 1 to " + MAX_STEPS + " steps");
    int outputs = context.atLeast(1, "num_output", p.getNumOutput());
    int width = Shape.of(gates, outputs).count();
    Shape exposedShape = Shape.of(1, x.dim(1), outputs);
    context.combines(0, 1);

    List<Value> inputs =
        Parts.cutEvenly(inputSums(context, width, context.bottoms() - exposed > 2), 0, steps);
    List<Value> markers =
        Parts.cutEvenly(context.bottom(1).flat().reshape(steps * x.dim(1), 1), 0, steps);
    Value w = weights(context, width, outputs);
    List<Value> state = new ArrayList<>();
    for (int i = 0; i < states; i++) {
      state.add(
          exposed > 0
              ? given(context, context.bottoms() - exposed + i, exposedShape)
              : context.tape().filled(0, exposedShape.axes(1, 3)));
    }
    List<Value> hidden = new ArrayList<>();
    for (int t = 0; t < steps; t++) {
      Value carried = state.get(0).times(markers.get(t)).in(Layout.ROW_MAJOR);
      state = step(Matrices.product(carried, w, null).plus(inputs.get(t)), state, markers.get(t));
      hidden.add(state.get(0));
    }
    context.top(0, output(context, Parts.join(hidden, 0)).reshape(exposedShape.with(0, steps)));
    for (int i = 0; i < exposed; i++) {
      context.top(1 + i, state.get(i).reshape(exposedShape));
    }
  }

  /** Declares weights [outputs, inputs] and a bias, and applies them to the rows of a matrix. */
  static Value dense(CaffeContext context, Value x, int outputs) {
    Value w = weights(context, outputs, x.dim(1));
    Value bias =
        context.parameter(Shape.of(outputs), context.options().getRecurrentParam().getBiasFiller());
    return Matrices.product(x.in(Layout.ROW_MAJOR), w, bias);
  }

  /** Returns what the inputs add to the gates, T N x width, from one product for all steps. */
  private static Value inputSums(CaffeContext context, int width, boolean hasStaticInput) {
    Value x = context.bottom(0);
    Value sums = dense(context, matrix(x, 2), width);
    if (!hasStaticInput) {
      return sums;
    }
    Value fixed = context.bottom(2);
    context.requireRank(fixed, Arity.atLeast(1));
    context.requireShape(2, fixed.shape().with(0, x.dim(1)));
    context.route(2, (from, to) -> from == 0 && to == 1);
    Value rows = matrix(fixed, 1);
    Value each = Matrices.product(rows, weights(context, width, rows.dim(1)), null);
    return sums.reshape(x.dim(0), x.dim(1), width)
        .plus(each.reshape(1, x.dim(1), width))
        .reshape(sums.shape());
  }

  private static Value matrix(Value x, int axis) {
    return x.in(Layout.ROW_MAJOR)
        .reshape(x.shape().count(0, axis), x.shape().count(axis, x.rank()));
  }

  private static Value weights(CaffeContext context, int outputs, int inputs) {
    return context
        .parameter(
            Shape.of(outputs, inputs), context.options().getRecurrentParam().getWeightFiller())
        .permute(1, 0);
  }

  private static Value given(CaffeContext context, int bottom, Shape shape) {
    context.requireShape(bottom, shape);
    return matrix(context.bottom(bottom), 2);
  }

  private static void requireCount(CaffeContext context, String what, int count, Arity allowed) {
    context.require(
        allowed.allows(count),
        "it has %d %s; expected %s with expose_hidden: %b"
            .formatted(
                count, what, allowed, context.options().getRecurrentParam().getExposeHidden()));
  }
}
