package cortado.runtime.format.huggingface.assembly;

import cortado.kernels.DataType;
import cortado.kernels.Shape;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.huggingface.blocks.TokenRows;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.nn.Segments;
import java.util.List;

/**
 * Gives each sequence two numbers that are the same for the same tokens, and else all but never.
 */
record Fingerprints() implements TuningBlock {
  /** Below 2^14, so that a product fits INT32, and a sum of 1,024 terms is exact as a float. */
  private static final int[] PRIMES = {16381, 16369};

  private static final int STEP = 7919;

  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    Value offsets = TokenRows.packing(context).offsets();
    int tokens = context.input(0).dim(0);
    Value primes = context.tape().literal(PRIMES, Shape.of(1, 2), DataType.INT32);
    Value ids = TokenRows.column(context.input(0), 0).reshape(tokens, 1);
    Value places = Segments.positions(offsets, tokens).reshape(tokens, 1);
    Value mixed = places.times(TokenRows.integer(context, STEP)).plus(ids).remainder(primes);
    Value terms = mixed.times(mixed).remainder(primes).times(mixed).remainder(primes);
    context.poolsTokens();
    return Segments.pool(terms.cast(DataType.FLOAT32), offsets, Segments.Pooling.SUM);
  }
}
