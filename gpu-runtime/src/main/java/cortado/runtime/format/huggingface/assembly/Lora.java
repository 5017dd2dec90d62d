package cortado.runtime.format.huggingface.assembly;

import cortado.kernels.DataType;
import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.Floats;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.huggingface.blocks.Linear;
import cortado.runtime.format.huggingface.blocks.Stored;
import cortado.runtime.format.huggingface.blocks.TokenRows;
import cortado.runtime.graph.Initializer;
import cortado.runtime.graph.LayerContext;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.SplittableRandom;

/**
 * A low-rank adapter: it adds {@code 2 x A^T B^T} to the output of a frozen dense layer, which is
 * LoRA with an alpha of twice the rank. Its inputs are that layer's input and output. Each module
 * that the layer joins has an A and a B of its own, and they are stacked.
 */
public record Lora(Linear adapted, int rank) implements TuningBlock {
  /** Follows the adapted layer's name. */
  public static final String SUFFIX = ".lora";

  private static final float SCALE = 2;

  @Override
  public List<Stored> stored(String name) {
    return List.of(
        new Stored(named(".lora_A.weight"), Shape.of(ranks(), adapted.inputs()), new Uniform()),
        new Stored(
            named(".lora_B.weight"),
            Shape.of(adapted.outputs(), rank),
            new Initializer.Constant(0)));
  }

  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    Value x = context.input(0);
    context.combines(x.rank() - 1, x.rank());
    int parts = adapted.modules().size();
    // With each B on the diagonal, one product serves all the modules.
    Literal diagonal =
        Literal.of(
            DataType.FLOAT32,
            Shape.of(parts, 1, parts, 1),
            i -> i / parts == i % parts ? SCALE : 0);
    Value b =
        parameters
            .get(1)
            .reshape(parts, adapted.outputs() / parts, 1, rank)
            .times(context.tape().literal(diagonal))
            .reshape(adapted.outputs(), ranks());
    Value low = Matrices.product(TokenRows.matrix(x), parameters.get(0).permute(1, 0), null);
    return TokenRows.like(x, Matrices.product(low, b.permute(1, 0), null)).plus(context.input(1));
  }

  /** Returns the adapted layer's weights plus {@code 2 B A}. */
  public Blob merged(Blob weights, List<Blob> adapter) {
    float[] a = adapter.get(0).values();
    float[] b = adapter.get(1).values();
    int share = adapted.outputs() / adapted.modules().size();
    return Blob.offHeap(
        weights.shape(),
        out -> {
          FloatBuffer all = weights.floats();
          float[] merged = new float[share * adapted.inputs()];
          for (int part = 0; all.hasRemaining(); part++) {
            all.get(merged);
            for (int i = 0; i < share * rank; i++) {
              float factor = SCALE * b[part * share * rank + i];
              int to = i / rank * adapted.inputs();
              int from = (part * rank + i % rank) * adapted.inputs();
              for (int column = 0; column < adapted.inputs(); column++) {
                merged[to + column] += factor * a[from + column];
              }
            }
            Floats.write(merged, out);
          }
        });
  }

  private int ranks() {
    return rank * adapted.modules().size();
  }

  private List<String> named(String suffix) {
    return adapted.modules().stream().map(module -> module + suffix).toList();
  }

  /** Within 1 / sqrt(inputs) of 0, as PyTorch starts a dense layer. */
  private record Uniform() implements Initializer {
    @Override
    public float[] fill(Shape shape, SplittableRandom random) {
      return Blob.of(shape, i -> random.nextDouble(-1, 1) / Math.sqrt(shape.dim(1))).values();
    }
  }
}
