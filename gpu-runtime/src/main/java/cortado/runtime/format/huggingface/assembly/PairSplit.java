package cortado.runtime.format.huggingface.assembly;

import cortado.kernels.DataType;
import cortado.kernels.Shape;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.huggingface.blocks.TokenRows;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.Packing;
import cortado.runtime.nn.Segments;
import java.util.List;

/**
 * Makes two sequences of each row, whose first text has the type 0 and whose second has 1. All
 * later blocks see twice as many sequences, so both texts go through the model in one pass.
 */
record PairSplit() implements TuningBlock {
  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    Value tokens = context.input(0);
    Packing pairs = context.packing(0).orElseThrow();
    Value types = TokenRows.column(tokens, 1).cast(DataType.FLOAT32);
    Value seconds =
        Segments.pool(types, pairs.offsets(), Segments.Pooling.SUM).cast(DataType.INT32);
    Value ends = Parts.slice(pairs.offsets(), 0, 1, pairs.rows(), 1);
    Value both =
        Parts.join(
            List.of(ends.minus(seconds).reshape(pairs.rows(), 1), ends.reshape(pairs.rows(), 1)),
            1);
    Value offsets = Parts.join(List.of(Parts.slice(pairs.offsets(), 0, 0, 1, 1), both.flat()), 0);
    var unused = context.shared(Packing.class, () -> new Packing(offsets, pairs.longest()));
    return tokens.times(context.tape().literal(new int[] {1, 0}, Shape.of(1, 2), DataType.INT32));
  }
}
