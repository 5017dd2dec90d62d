package cortado.runtime.model;

import java.util.Arrays;

/** The centre and the scale of each value of a column. */
@SuppressWarnings("ArrayRecordComponent") // It is never compared.
public record Spread(double[] centres, double[] scales) {
  /** Leaves that many values as they are. */
  public static Spread none(int count) {
    double[] ones = new double[count];
    Arrays.fill(ones, 1);
    return new Spread(new double[count], ones);
  }
}
