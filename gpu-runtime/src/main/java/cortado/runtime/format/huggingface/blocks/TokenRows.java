package cortado.runtime.format.huggingface.blocks;

import cortado.kernels.DataType;
import cortado.kernels.Layout;
import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.Packing;
import java.util.Optional;

/** Lets a block treat packed texts, the halves of pairs and dense tokens alike. */
public final class TokenRows {
  private TokenRows() {}

  /**
   * Returns how the first input's tokens make up sequences. If an earlier block has split the rows
   * into pairs, its packing holds.
   */
  public static Packing packing(LayerContext context) {
    Optional<Packing> fed = context.packing(0);
    if (fed.isPresent()) {
      return context.shared(Packing.class, fed::get);
    }
    Value x = context.input(0);
    context.combines(1, x.rank());
    Literal offsets = Literal.of(DataType.INT32, Shape.of(x.dim(0) + 1), i -> i * x.dim(1));
    return new Packing(context.tape().literal(offsets), x.dim(1));
  }

  /** Returns a row-major matrix with one row for each token. */
  public static Value matrix(Value x) {
    int last = x.rank() - 1;
    return x.in(Layout.ROW_MAJOR).reshape(x.shape().count(0, last), x.dim(last));
  }

  /** Returns a matrix with the leading axes of {@code model}. */
  public static Value like(Value model, Value matrix) {
    return matrix.reshape(model.shape().with(model.rank() - 1, matrix.dim(1)));
  }

  public static Value column(Value matrix, int index) {
    return Parts.slice(matrix, 1, index, 1, 1).flat();
  }

  public static Value integer(LayerContext context, int value) {
    return context.tape().constant(value, Shape.SCALAR, DataType.INT32);
  }
}
