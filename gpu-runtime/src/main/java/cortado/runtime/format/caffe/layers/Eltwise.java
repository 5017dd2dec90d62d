package cortado.runtime.format.caffe.layers;

import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.EltwiseParameter;

/** The weighted sum, the product or the maximum of bottoms of one shape. */
final class Eltwise implements LayerType {
  @Override
  public Arity bottoms() {
    return Arity.atLeast(2);
  }

  @Override
  public void apply(CaffeContext context) {
    EltwiseParameter p = context.options().getEltwiseParam();
    context.requireEqualShapes();
    context.require(
        p.getCoeffCount() == 0 || p.getCoeffCount() == context.bottoms(),
        "it has "
            + p.getCoeffCount()
            + " coeff values; expected one for each of its "
            + context.bottoms()
            + " bottoms");
    context.require(
        p.getCoeffCount() == 0 || p.getOperation() != EltwiseParameter.EltwiseOp.PROD,
        "it has coeff values, but the operation is PROD; expected SUM");
    Value y = term(context, 0);
    for (int i = 1; i < context.bottoms(); i++) {
      Value x = term(context, i);
      y =
          switch (p.getOperation()) {
            case SUM -> y.plus(x);
            case PROD -> y.times(x);
            // A tie goes to bottom 1, then to bottom 0, then to the later ones in order.
            case MAX -> i == 1 ? y.max(x) : x.max(y);
          };
    }
    context.top(0, y);
  }

  private static Value term(CaffeContext context, int index) {
    EltwiseParameter p = context.options().getEltwiseParam();
    boolean weighted = p.getCoeffCount() > 0 && p.getOperation() == EltwiseParameter.EltwiseOp.SUM;
    return weighted ? context.bottom(index).affine(p.getCoeff(index), 0) : context.bottom(index);
  }
}
