package cortado.runtime.format.huggingface.blocks;

import cortado.kernels.DataType;
import cortado.kernels.Layout;
import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.onnx.export.GraphDraft;
import cortado.runtime.graph.LayerContext;
import java.util.List;
import java.util.Map;

/**
 * What each head adds to a score for the distance from the query to the key, as in MPNet. Its table
 * has 16 buckets for each direction: 8 exact distances, and 8 that widen up to a distance of 128.
 * It has no input, and gives [heads, 257] for the distances from -128 to 128.
 */
public record RelativeBias(int buckets, int heads) implements Block {
  /** So many are used, however many the table has. */
  public static final int USED_BUCKETS = 32;

  private static final int EXACT = USED_BUCKETS / 4;
  private static final int REACH = 128;

  @Override
  public List<Stored> stored(String name) {
    return List.of(Stored.of(name + ".weight", buckets, heads));
  }

  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    Literal rows = Literal.of(DataType.INT32, Shape.of(2 * REACH + 1), i -> bucket(i - REACH));
    return Matrices.rows(parameters.get(0), context.tape().literal(rows), null)
        .permute(1, 0)
        .in(Layout.ROW_MAJOR);
  }

  /**
   * A wide bucket is {@code 8 + floor(8 log(n / 8) / log(16))}, which is {@code 2 +
   * floor(log2(n^2))}.
   */
  private static int bucket(int distance) {
    int n = Math.abs(distance);
    int bucket = n < EXACT ? n : 2 + Integer.SIZE - 1 - Integer.numberOfLeadingZeros(n * n);
    return Math.min(bucket, 2 * EXACT - 1) + (distance > 0 ? 2 * EXACT : 0);
  }

  /** Gives [heads, queries, keys]. */
  @Override
  public String export(OnnxScope onnx) {
    GraphDraft g = onnx.graph();
    float[] table = onnx.blob(0).values();
    int span = 2 * REACH + 1;
    Blob byDistance =
        Blob.of(Shape.of(heads, span), i -> table[bucket(i % span - REACH) * heads + i / span]);
    String length = g.op("Gather", g.op("Shape", TokenInput.IDS), g.integer(1));
    String places = g.op("Range", g.integer(0), length, g.integer(1));
    String distances = g.op("Sub", onnx.unsqueezed(places, 0), onnx.unsqueezed(places, 1));
    String limited = g.op("Clip", distances, g.integer(-REACH), g.integer(REACH));
    return g.op(
        "Gather",
        Map.of("axis", 1),
        g.floats("weight", byDistance),
        g.op("Add", limited, g.integer(REACH)));
  }
}
