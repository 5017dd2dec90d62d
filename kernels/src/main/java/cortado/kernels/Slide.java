package cortado.kernels;

/**
 * How a window moves along one axis: tap {@code k} of output {@code i} reads input {@code i stride
 * - pad + k dilation}.
 */
public record Slide(int kernel, int stride, int pad, int dilation) {
  /** For an axis that the operation does not really have. */
  public static final Slide NONE = new Slide(1, 1, 0, 1);

  public int input(int output, int tap) {
    return output * stride - pad + tap * dilation;
  }
}
