package cortado.ml.internal.fit.defaults;

import cortado.ml.internal.input.statistics.RowSample;
import cortado.ml.internal.input.statistics.Survey;
import cortado.runtime.model.PerceptronInputs;
import cortado.runtime.model.Spread;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * How the default net scales a column, in two parts.
 *
 * @param offsets what the column's reader subtracts in double precision; none if floats will do
 * @param spread what the net's own layers do after that
 * @param tails a wider scale for each feature whose tail {@code spread} cuts off, and otherwise 0
 * @param cutOff the greatest share of the rows that such a tail has
 */
@SuppressWarnings("ArrayRecordComponent") // It is never compared.
public record Scaling(List<Double> offsets, Spread spread, double[] tails, double cutOff) {
  static Scaling none(int count) {
    return new Scaling(List.of(), Spread.none(count), new double[count], 0);
  }

  /** By quantiles. */
  static Scaling ofFeatures(RowSample sample, boolean mayOffset) {
    List<RobustScale> each =
        IntStream.range(0, sample.width())
            .parallel()
            .mapToObj(i -> RobustScale.of(sample, i))
            .toList();
    double[] centres = each.stream().mapToDouble(RobustScale::centre).toArray();
    // Rounded, since scaling all weights alike moves a sum's last digits.
    double[] scales = each.stream().mapToDouble(one -> rounded(one.scale())).toArray();
    double[] tails =
        each.stream().mapToDouble(one -> one.reach() / PerceptronInputs.BOUND).toArray();
    Arrays.setAll(tails, i -> tails[i] > each.get(i).scale() ? tails[i] : 0);
    double[] offsets = new double[centres.length];
    for (int i = 0; mayOffset && i < centres.length; i++) {
      if (needsDoubles(centres[i], scales[i])) {
        offsets[i] = centres[i];
        centres[i] = 0;
      }
    }
    return new Scaling(
        unlessZero(offsets),
        new Spread(centres, scales),
        tails,
        each.stream().mapToDouble(RobustScale::cutOff).max().orElse(0));
  }

  /** By the mean and the deviation, which are what the squared loss is about. */
  static Scaling ofTargets(Survey survey, boolean mayOffset) {
    Spread spread = survey.labels();
    double[] offsets = new double[spread.centres().length];
    for (int i = 0; mayOffset && i < offsets.length; i++) {
      if (needsDoubles(spread.centres()[i], spread.scales()[i])) {
        // That far from 0, the order of the rows would show in the moments.
        offsets[i] = survey.targets().at(i).median();
        spread.centres()[i] = 0;
        spread.scales()[i] = rounded(spread.scales()[i]);
      }
    }
    return new Scaling(unlessZero(offsets), spread, new double[offsets.length], 0);
  }

  /** Returns a value as the net has it after both parts. */
  double scaled(int index, double value) {
    double scale = spread.scales()[index];
    double centred = value - (offsets.isEmpty() ? 0 : offsets.get(index)) - spread.centres()[index];
    return scale < Float.MIN_NORMAL ? 0 : centred / scale;
  }

  /** Whether floats near {@code centre} are too coarse for differences well below {@code scale}. */
  private static boolean needsDoubles(double centre, double scale) {
    return scale > 0 && Math.ulp((float) centre) > scale / 1024;
  }

  /** Keeps ten bits. */
  private static double rounded(double value) {
    int shift = 10 - Math.getExponent(value);
    return Math.scalb(Math.rint(Math.scalb(value, shift)), -shift);
  }

  private static List<Double> unlessZero(double[] values) {
    return Arrays.stream(values).allMatch(value -> value == 0)
        ? List.of()
        : Arrays.stream(values).boxed().toList();
  }
}
