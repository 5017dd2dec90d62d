package cortado.runtime.format.caffe.layers;

/** Reads its bottoms and does nothing with them, so that they are not outputs of the net. */
final class Silence implements LayerType {
  @Override
  public Arity bottoms() {
    return Arity.atLeast(1);
  }

  @Override
  public Arity tops(int bottoms) {
    return Arity.exactly(0);
  }

  @Override
  public void apply(CaffeContext context) {}
}
