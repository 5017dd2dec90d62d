package cortado.runtime.format.caffe.layers;

import cortado.runtime.graph.Role;

/** In training, zeroes a random share of the values and scales the rest up to keep the mean. */
final class Dropout implements LayerType {
  @Override
  public Role role() {
    return Role.IDENTITY;
  }

  @Override
  public void apply(CaffeContext context) {
    float ratio = context.options().getDropoutParam().getDropoutRatio();
    context.require(
        ratio >= 0 && ratio < 1,
        "dropout_ratio is " + ratio + "; expected at least 0 and less than 1");
    context.top(0, context.dropout(context.bottom(0), ratio));
  }
}
