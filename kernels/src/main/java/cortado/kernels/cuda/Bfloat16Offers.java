package cortado.kernels.cuda;

import static cortado.kernels.Bfloat16Operands.NONE;

import cortado.kernels.Bfloat16Operands;
import cortado.kernels.DataType;
import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.OpTable;
import cortado.kernels.Operands;
import cortado.kernels.Tensor;
import cortado.kernels.cuda.launches.FlashAttentionLaunches;
import org.jspecify.annotations.Nullable;

/** Says which operands the products want as bfloat16, and which the other kernels take so. */
final class Bfloat16Offers {
  /** Tensor cores read rows of a multiple of this many values. */
  private static final int ALIGNMENT = 8;

  private static final OpTable<Bfloat16Operands> OFFERS =
      new OpTable<Bfloat16Operands>()
          .on(Op.Fill.class, Bfloat16Offers::all)
          .on(Op.Copy.class, Bfloat16Offers::all)
          .on(Op.Unary.class, Bfloat16Offers::all)
          .on(Op.UnaryGradient.class, Bfloat16Offers::all)
          .on(Op.Binary.class, Bfloat16Offers::all)
          .on(Op.Sum.class, op -> NONE.allowing(op.x()))
          .on(Op.LayerNorm.class, op -> NONE.allowing(op.x(), op.y()))
          .on(Op.LayerNormGradient.class, op -> NONE.allowing(op.x(), op.dy(), op.dx()))
          .on(Op.BatchNorm.class, op -> NONE.allowing(op.x(), op.y()))
          .on(Op.BatchNormGradient.class, op -> NONE.allowing(op.x(), op.dy(), op.dx()))
          .on(Op.MatMul.class, Bfloat16Offers::product)
          .on(Op.Convolution.class, op -> convolution(op.w(), op.x(), op.w(), op.y()))
          .on(Op.ConvolutionDataGradient.class, op -> convolution(op.w(), op.dy(), op.w(), op.dx()))
          .on(Op.ConvolutionWeightGradient.class, op -> convolution(op.dw(), op.x(), op.dy(), null))
          .on(
              Op.Attention.class,
              op ->
                  FlashAttentionLaunches.takes(op)
                      ? NONE.wanting(op.q(), op.k(), op.v()).allowing(op.y())
                      : null)
          .on(
              Op.AttentionGradient.class,
              op ->
                  FlashAttentionLaunches.takes(op)
                      ? NONE.wanting(op.q(), op.k(), op.v(), op.dy())
                          .allowing(op.y(), op.dq(), op.dk(), op.dv())
                      : null)
          .on(Op.FusedEpilogue.class, Bfloat16Offers::finished);

  private Bfloat16Offers() {}

  static Bfloat16Operands of(Op op) {
    Bfloat16Operands offer = OFFERS.find(op);
    return offer == null ? NONE : offer;
  }

  private static Bfloat16Operands all(Op op) {
    return NONE.allowing(Operands.of(op).all().toArray(Tensor[]::new));
  }

  /** The number of rows in a batch, which is the depth of a weight gradient, does not matter. */
  private static Bfloat16Operands product(Op.MatMul op) {
    boolean alongRows = op.a().transposed().is(Layout.ROW_MAJOR) && op.b().is(Layout.ROW_MAJOR);
    if (op.y().dim(1) % ALIGNMENT != 0
        || (op.a().dim(1) % ALIGNMENT != 0 && !(alongRows && op.a().dim(0) % ALIGNMENT == 0))) {
      return NONE;
    }
    return NONE.wanting(op.a(), op.b(), like(op.y(), op.bias())).allowing(op.y());
  }

  private static Bfloat16Operands convolution(
      Tensor weights, Tensor first, Tensor second, @Nullable Tensor result) {
    return weights.dim(0) % ALIGNMENT == 0 && weights.dim(1) % ALIGNMENT == 0
        ? NONE.wanting(first, second).allowing(result)
        : NONE;
  }

  /** Every kernel that finishes a result reads either type. */
  private static Bfloat16Operands finished(Op.FusedEpilogue op) {
    return of(op.first()).allowing(op.addend(), op.gate());
  }

  /** cuBLASLt adds a bias only in the result's type. */
  private static @Nullable Tensor like(Tensor y, @Nullable Tensor bias) {
    return y.type() == DataType.BFLOAT16 ? bias : null;
  }
}
