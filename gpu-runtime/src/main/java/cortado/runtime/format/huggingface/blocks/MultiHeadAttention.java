package cortado.runtime.format.huggingface.blocks;

import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.onnx.export.GraphDraft;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.Packing;
import cortado.runtime.nn.Attention;
import cortado.runtime.nn.Dropouts;
import java.util.List;
import java.util.Map;

/**
 * Attention among the tokens of each row. Its first input has the queries, keys and values side by
 * side, and a second one is a {@link RelativeBias}.
 *
 * @param size the width of one head
 * @param dropout the share of the probabilities that training drops
 */
public record MultiHeadAttention(int heads, int size, float dropout) implements Block {
  @Override
  public int width(int input) {
    return heads * size;
  }

  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    Packing packing = TokenRows.packing(context);
    List<Value> qkv = Parts.cutEvenly(TokenRows.matrix(context.input(0)), 1, 3);
    Value y =
        Attention.packed(
            qkv.get(0),
            qkv.get(1),
            qkv.get(2),
            packing.offsets(),
            packing.longest(),
            heads,
            false,
            context.inputs() > 1 ? context.input(1) : null,
            Dropouts.ofAttention(context, dropout));
    return TokenRows.like(context.input(0), y);
  }

  @Override
  public String export(OnnxScope onnx) {
    GraphDraft g = onnx.graph();
    List<String> qkv =
        g.split(onnx.input(0), 2, 3).stream()
            .map(x -> g.op("Reshape", x, g.integers(0, 0, heads, size)))
            .toList();
    String q = g.affine(transposed(g, qkv.get(0), 0, 2, 1, 3), 1 / Math.sqrt(size), 0);
    String scores = g.op("MatMul", q, transposed(g, qkv.get(1), 0, 2, 3, 1));
    if (onnx.inputs() > 1) {
      scores = g.op("Add", scores, onnx.input(1));
    }
    String mask = onnx.mask();
    if (mask != null) {
      String floor = g.affine(g.affine(mask, 1, -1), Float.MAX_VALUE, 0);
      scores = g.op("Add", scores, onnx.unsqueezed(floor, 1, 2));
    }
    String p = g.op("Softmax", Map.of("axis", -1), scores);
    String y = g.op("MatMul", p, transposed(g, qkv.get(2), 0, 2, 1, 3));
    return g.op("Reshape", transposed(g, y, 0, 2, 1, 3), g.integers(0, 0, heads * size));
  }

  private static String transposed(GraphDraft g, String x, int... order) {
    return g.op("Transpose", Map.of("perm", order), x);
  }
}
