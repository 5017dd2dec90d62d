package cortado.runtime.format.onnx.operators;

import cortado.kernels.DataType;
import cortado.kernels.Shape;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.nn.Affine;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Matrix products. */
final class Products {
  private Products() {}

  static void register() {
    Operators.addGeneral("MatMul", "", Products::matMul);
    Operators.add("Gemm", "alpha beta transA transB", Products::gemm);
  }

  /** Multiplies stacks of matrices, whose other axes broadcast. */
  static Batched product(Batched a, Batched b) {
    requireFactors(a, b);
    int rank = Math.max(a.rank(), b.rank());
    Batched.broadcast(a.shape().axes(0, a.rank() - 2), b.shape().axes(0, b.rank() - 2));
    return new Batched(Matrices.batchedProduct(a.withRank(rank).value(), b.withRank(rank).value()));
  }

  /** Multiplies by one matrix that all rows share. */
  private static Batched dense(Batched a, Batched b, @Nullable Value bias) {
    requireFactors(a, b);
    Shape all = a.value().shape();
    Value tall = a.value().reshape(all.count(0, a.rank()), b.dim(0));
    return new Batched(
        Matrices.product(tall, b.value().reshape(b.shape()), bias)
            .reshape(all.with(a.rank(), b.dim(1))));
  }

  private static void requireFactors(Batched a, Batched b) {
    Call.require(
        a.type() == DataType.FLOAT32 && b.type() == DataType.FLOAT32,
        () -> "it multiplies integers; expected floats");
    Call.require(
        a.dim(a.rank() - 1) == b.dim(b.rank() - 2),
        () ->
            "it multiplies %s by %s; expected equal inner extents".formatted(a.shape(), b.shape()));
  }

  private static void matMul(Call c) {
    Batched a = c.x(0, 1);
    Batched b = c.x(1, 1);
    c.mixes(0, a.rank() - 1, a.rank());
    c.mixes(1, Math.max(b.rank() - 2, 0), Math.max(b.rank() - 1, 1));
    if (b.rank() == 2 && !c.operand(1).perRow()) {
      Function<Supplier<Batched>, Batched> asThisLayer = c.tape().asCurrentLayer();
      c.result(
          new Operand.Planned(
              dense(a, b, null),
              ElementType.FLOAT,
              c.readsRows(),
              bias -> asThisLayer.apply(() -> dense(a, b, bias))));
      return;
    }
    Batched y = product(a.withRank(2), b.rank() == 1 ? b.unsqueeze(1) : b);
    y = a.rank() == 1 ? y.squeeze(y.rank() - 2) : y;
    c.result(b.rank() == 1 ? y.squeeze(y.rank() - 1) : y);
  }

  private static Batched gemm(Call c) {
    Call.require(
        c.shape(0).rank() == 2 && c.shape(1).rank() == 2,
        () -> "it multiplies %s by %s; expected matrices".formatted(c.shape(0), c.shape(1)));
    int inA = c.flag("transA", false) ? 0 : 1;
    int inB = c.flag("transB", false) ? 1 : 0;
    c.mixes(0, inA, inA + 1);
    c.mixes(1, inB, inB + 1);
    Batched a = c.x(0).swap(inA, 1);
    Batched b = c.x(1).swap(inB, 0);
    float alpha = c.number("alpha", 1);
    float beta = c.number("beta", 1);
    Shape shape = Shape.of(a.dim(0), b.dim(1));
    if (!c.operand(1).perRow()
        && alpha == 1
        && (!c.has(2) || (!c.operand(2).perRow() && Arithmetic.isVectorFor(c.shape(2), shape)))) {
      Value bias = c.has(2) ? c.weights(2).flat().affine(beta, 0) : null;
      Affine.Linear linear =
          (weights, offsets) -> dense(a, Batched.shared(weights), offsets).merged();
      c.context.offer(Affine.folding(linear, b.value().reshape(b.shape()), 1, bias));
      return dense(a, b, bias);
    }
    Batched y = product(a, b).affine(alpha, 0);
    return c.has(2) ? y.plus(c.x(2).affine(beta, 0).broadcastTo(shape)) : y;
  }
}
