package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.TileParameter;
import java.util.Arrays;

/** Repeats its whole bottom along one axis. */
final class Tile implements LayerType {
  @Override
  public void apply(CaffeContext context) {
    TileParameter p = context.options().getTileParam();
    Value x = context.bottom(0);
    int axis = context.axis("axis", p.getAxis(), x);
    context.require(p.getTiles() >= 1, "tiles is " + p.getTiles() + "; expected 1 or more");
    if (p.getTiles() > 1) {
      context.combines(axis, axis + 1);
    }
    long[] dims = Arrays.stream(x.shape().dims()).asLongStream().toArray();
    dims[axis] *= p.getTiles();
    Shape shape = Shape.checked(dims);
    Value blocks = x.reshape(x.shape().count(0, axis), 1, x.shape().count(axis, x.rank()));
    context.top(0, blocks.repeatedTo(blocks.shape().with(1, p.getTiles())).reshape(shape));
  }
}
