package cortado.runtime.format.huggingface.assembly;

import cortado.kernels.Comparison;
import cortado.kernels.DataType;
import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Tape;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.huggingface.blocks.UnitLength;
import cortado.runtime.graph.LayerContext;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Gives 20 times the cosine of each pair's first text with every pair's second, as the logits of
 * sentence-transformers' {@code MultipleNegativesRankingLoss}. Its inputs are the embeddings and
 * the {@link Fingerprints} of all texts. Another pair that has one of a pair's texts is no negative
 * for it, and is left out.
 */
record InBatchScores() implements TuningBlock {
  private static final float SCALE = 20;
  private static final float LEFT_OUT = -1e4f;

  @Override
  public boolean comparesRows() {
    return true;
  }

  @Override
  public Propagation propagation(int input) {
    return input == 0 ? Propagation.ALWAYS : Propagation.NEVER;
  }

  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    context.combines(0, 2);
    Tape tape = context.tape();
    int pairs = context.input(0).dim(0) / 2;
    if (pairs == 0) {
      // A worker may have no share of a last batch, and a loss needs at least one class.
      return Parts.slice(context.input(0), 1, 0, 1, 1);
    }
    int width = context.input(0).dim(1);
    List<Value> texts =
        Parts.cutEvenly(UnitLength.of(context.input(0)).reshape(pairs, 2 * width), 1, 2);
    Value cosines = Matrices.product(texts.get(0), texts.get(1).permute(1, 0), null);
    Value shared = shareText(context.input(1).reshape(pairs, 4));
    Value indices = indices(tape, pairs);
    Value own = indices.reshape(pairs, 1).compare(Comparison.EQUAL, indices.reshape(1, pairs));
    Value leftOut = Value.where(own, tape.constant(0), shared).cast(DataType.BOOL);
    return Value.where(leftOut, tape.constant(LEFT_OUT), cosines.affine(SCALE, 0));
  }

  /** Counts, for each two pairs, the ways in which a text of one is a text of the other. */
  private static Value shareText(Value prints) {
    List<Value> numbers = Parts.cutEvenly(prints, 1, 4);
    return IntStream.range(0, 4)
        .mapToObj(
            way -> {
              int mine = way / 2 * 2;
              int theirs = way % 2 * 2;
              return equal(numbers.get(mine), numbers.get(theirs))
                  .times(equal(numbers.get(mine + 1), numbers.get(theirs + 1)));
            })
        .reduce(Value::plus)
        .orElseThrow();
  }

  private static Value equal(Value column, Value other) {
    return column.compare(Comparison.EQUAL, other.permute(1, 0)).cast(DataType.FLOAT32);
  }

  private static Value indices(Tape tape, int count) {
    return tape.literal(Literal.of(DataType.FLOAT32, Shape.of(count), i -> i));
  }

  /** Gives each pair's own index, which is its class among the scores. */
  record Answers() implements TuningBlock {
    @Override
    public Value forward(LayerContext context, List<Value> parameters) {
      return indices(context.tape(), context.input(0).dim(0));
    }
  }
}
