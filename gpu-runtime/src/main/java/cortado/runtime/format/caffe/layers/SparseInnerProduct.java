package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.InnerProductParameter;
import cortado.runtime.graph.Initializer;
import cortado.runtime.graph.Layer;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.ParameterOptions;
import cortado.runtime.graph.Role;
import cortado.runtime.nn.Segments;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;

/**
 * An InnerProduct whose bottom is given as the (index, value) pairs of its values that are not 0.
 * Its weights are a table with a row for each index, so a step reads only the rows that occur.
 *
 * @param width the number of values in a whole row of the bottom
 */
public record SparseInnerProduct(CaffeLayer dense, int width) implements Layer {
  /** Returns a layer's sparse form, if it is an InnerProduct of whole rows with its own weights. */
  public static Optional<SparseInnerProduct> of(Layer layer, int width) {
    return layer instanceof CaffeLayer dense
            && dense.role() == Role.DENSE
            && dense.headAxis() == 1
            && dense.parameters().stream().allMatch(one -> one.sharedName().isEmpty())
        ? Optional.of(new SparseInnerProduct(dense, width))
        : Optional.empty();
  }

  /** Whether the table is the transpose of the dense layer's weights. */
  public boolean transposes() {
    return !dense.options().getInnerProductParam().getTranspose();
  }

  /** Returns the shape of the dense layer's weights. */
  public Shape denseShape() {
    int outputs = dense.options().getInnerProductParam().getNumOutput();
    return transposes() ? Shape.of(outputs, width) : Shape.of(width, outputs);
  }

  @Override
  public void apply(LayerContext context) {
    var caffe = new CaffeContext(context, dense.options());
    InnerProductParameter p = dense.options().getInnerProductParam();
    int outputs = caffe.atLeast(1, "num_output", p.getNumOutput());
    Initializer filler = new Fillers.Filler(p.getWeightFiller());
    Value table =
        context.parameter(Shape.of(width, outputs), transposes() ? new Transposed(filler) : filler);
    List<Value> pairs = Parts.cutEvenly(caffe.bottom(0), 1, 2);
    caffe.poolsTokens();
    Value sums =
        Segments.bag(
            table,
            pairs.get(0),
            pairs.get(1),
            caffe.packing().offsets(),
            false,
            caffe.indexFault("index", width));
    caffe.top(
        0,
        p.getBiasTerm()
            ? sums.plus(caffe.parameter(Shape.of(outputs), p.getBiasFiller()).reshape(1, outputs))
            : sums);
  }

  @Override
  public String type() {
    return dense.type();
  }

  @Override
  public String definition() {
    return "sparse " + dense.definition();
  }

  @Override
  public Role role() {
    return Role.EMBEDDING;
  }

  @Override
  public Propagation propagation(int input) {
    return Propagation.NEVER;
  }

  @Override
  public float lossWeight(int output) {
    return dense.lossWeight(output);
  }

  @Override
  public List<ParameterOptions> parameters() {
    return dense.parameters();
  }

  @Override
  public boolean startsSymmetric() {
    return dense.startsSymmetric();
  }

  /** Draws the weights that the dense layer would start with. */
  private record Transposed(Initializer dense) implements Initializer {
    @Override
    public float[] fill(Shape shape, SplittableRandom random) {
      Shape original = Shape.of(shape.dim(1), shape.dim(0));
      return new Blob(original, dense.fill(original, random)).transposed().values();
    }

    @Override
    public void check(Shape shape) {
      dense.check(Shape.of(shape.dim(1), shape.dim(0)));
    }
  }
}
