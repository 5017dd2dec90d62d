package cortado.runtime.layers;

/** Gives its bottom several names. The gradients of all of them add up. */
final class Split implements Layer {
  @Override
  public Arity tops(int bottoms) {
    return Arity.atLeast(1);
  }

  @Override
  public void apply(Site site) {
    for (int i = 0; i < site.options().getTopCount(); i++) {
      site.top(i, site.bottom(0));
    }
  }
}
