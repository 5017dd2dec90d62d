package cortado.runtime.format.huggingface.blocks;

import cortado.kernels.Comparison;
import cortado.kernels.DataType;
import cortado.kernels.Literal;
import cortado.kernels.Op;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Reductions;
import cortado.runtime.autograd.Tape;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.onnx.export.GraphDraft;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.Packing;
import cortado.runtime.graph.Port;
import cortado.runtime.graph.Role;
import cortado.runtime.nn.Segments;
import java.util.List;
import java.util.stream.Stream;

/**
 * The sum of the vectors of a token's id, its position and its type.
 *
 * @param types 0 for a model without that table
 * @param padding the id whose vector never learns, or -1
 * @param skipsPadding whether, as in RoBERTa, positions start after {@code padding}, which is the
 *     position of that id and is not counted
 */
public record TextEmbeddings(
    int vocabulary, int positions, int types, int width, int padding, boolean skipsPadding)
    implements Block {
  /** Returns the most tokens that a text can have. */
  public int tokenLimit() {
    return skipsPadding ? positions - padding - 1 : positions;
  }

  @Override
  public Role role() {
    return Role.EMBEDDING;
  }

  @Override
  public int width(int input) {
    return width;
  }

  @Override
  public List<Stored> stored(String name) {
    return Stream.of(
            Stored.of(name + ".word_embeddings.weight", vocabulary, width),
            Stored.of(name + ".position_embeddings.weight", positions, width),
            Stored.of(name + ".token_type_embeddings.weight", types, width))
        .limit(types > 0 ? 3 : 2)
        .toList();
  }

  @Override
  public Value forward(LayerContext context, List<Value> tables) {
    Packing packing = TokenRows.packing(context);
    int textsPerRow = packing.equals(context.packing(0).orElseThrow()) ? 1 : 2;
    context.require(
        packing.longest() <= textsPerRow * tokenLimit(),
        "the model has positions for " + tokenLimit() + " tokens");
    Value ids = TokenRows.column(context.input(0), 0);
    Value isPadding = ids.compare(Comparison.EQUAL, TokenRows.integer(context, padding));
    Value places = Segments.positions(packing.offsets(), ids.count());
    Value y = lookUp(context, tables.get(0), ids, isPadding, "token id");
    if (types == 1) {
      y = y.plus(tables.get(2));
    } else if (types > 1) {
      Value kinds = TokenRows.column(context.input(0), 1);
      y = y.plus(Matrices.rows(tables.get(2), kinds, context.indexFault("token type", types)));
    }
    return y.plus(
        skipsPadding
            ? lookUp(
                context, tables.get(1), counted(context, places, isPadding), isPadding, "position")
            : Matrices.rows(tables.get(1), places, context.indexFault("position", positions)));
  }

  /** A text may spell out the padding token, so the others are counted from each row's start. */
  private Value counted(LayerContext context, Value places, Value isPadding) {
    Value counts = TokenRows.integer(context, 1).minus(isPadding.cast(DataType.INT32));
    Value upTo = Reductions.cumulativeSum(counts, 0);
    Value starts =
        context.tape().literal(Literal.of(DataType.INT32, places.shape(), i -> i)).minus(places);
    Value before = Matrices.rows(upTo.minus(counts), starts, null);
    return upTo.minus(before).times(counts).plus(TokenRows.integer(context, padding));
  }

  /** As with PyTorch's {@code padding_idx}, the rows read for padding get no gradient. */
  private static Value lookUp(
      LayerContext context, Value table, Value indices, Value isPadding, String what) {
    Tape tape = context.tape();
    Value rows = Matrices.rows(table.detached(), indices, context.indexFault(what, table.dim(0)));
    return tape.result(
        rows.tensor(),
        List.of(table),
        dy ->
            table.gradientFromLookup(
                Value.where(isPadding, TokenRows.integer(context, -1), indices).tensor(),
                (places, gradient) -> tape.emit(new Op.ScatterRows(dy, places, gradient))));
  }

  @Override
  public String export(OnnxScope onnx) {
    GraphDraft g = onnx.graph();
    String y = g.op("Gather", onnx.parameter(0, "word_embeddings"), TokenInput.IDS);
    if (types > 0) {
      String table = onnx.parameter(2, "token_type_embeddings");
      y = g.op("Add", y, types == 1 ? table : g.op("Gather", table, TokenInput.TYPES));
    }
    String counts =
        skipsPadding
            ? g.cast(
                g.op("Not", g.op("Equal", TokenInput.IDS, g.integer(padding))), ElementType.INT64)
            : Port.MASK;
    String upTo = g.op("CumSum", counts, g.integer(1));
    String places =
        skipsPadding
            ? g.op("Add", g.op("Mul", upTo, counts), g.integer(padding))
            : g.op("Mul", g.op("Sub", upTo, g.integer(1)), counts);
    return g.op("Add", y, g.op("Gather", onnx.parameter(1, "position_embeddings"), places));
  }
}
