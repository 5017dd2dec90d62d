package cortado.checks.gpu;

import cortado.ml.cli.demo.FashionMnist;

/** Gets the images as the demo does, and prints their folder for {@code pack}. */
final class CacheFashionMnist {
  private CacheFashionMnist() {}

  public static void main(String[] arguments) {
    FashionMnist.load(System.err::println);
    System.out.println(FashionMnist.cacheFolder());
  }
}
