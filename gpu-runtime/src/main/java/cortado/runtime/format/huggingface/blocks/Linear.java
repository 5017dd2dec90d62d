package cortado.runtime.format.huggingface.blocks;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.onnx.export.GraphDraft;
import cortado.runtime.graph.Initializer;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.Role;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/**
 * A dense layer over the last axis, with weights [outputs, inputs].
 *
 * @param modules the layers of {@code transformers} that it joins, each with an equal share of the
 *     outputs
 * @param deviation of new weights
 */
public record Linear(List<String> modules, int inputs, int outputs, boolean bias, float deviation)
    implements Block {
  @Override
  public Role role() {
    return Role.DENSE;
  }

  @Override
  public int headAxis() {
    return -1;
  }

  @Override
  public int width(int input) {
    return outputs;
  }

  @Override
  public List<Stored> stored(String name) {
    return Stream.of(
            new Stored(named(".weight"), Shape.of(outputs, inputs), new Normal(deviation)),
            new Stored(named(".bias"), Shape.of(outputs), new Initializer.Constant(0)))
        .limit(bias ? 2 : 1)
        .toList();
  }

  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    Value x = context.input(0);
    context.combines(x.rank() - 1, x.rank());
    return TokenRows.like(
        x,
        Matrices.product(
            TokenRows.matrix(x), parameters.get(0).permute(1, 0), bias ? parameters.get(1) : null));
  }

  @Override
  public String export(OnnxScope onnx) {
    GraphDraft g = onnx.graph();
    String y = g.op("MatMul", onnx.input(0), g.floats("weight", onnx.blob(0).transposed()));
    return bias ? g.op("Add", y, onnx.parameter(1, "bias")) : y;
  }

  private List<String> named(String suffix) {
    return modules.stream().map(module -> module + suffix).toList();
  }

  private record Normal(float deviation) implements Initializer {
    @Override
    public float[] fill(Shape shape, SplittableRandom random) {
      return Blob.of(shape, i -> deviation * random.nextGaussian()).values();
    }
  }
}
