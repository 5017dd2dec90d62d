package cortado.ml.training;

import cortado.runtime.spec.BadInputException;
import java.io.Serializable;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What some workers made of a round.
 *
 * @param state the mean of their states, weighted by their rows
 * @param reports each batch's report, summed over them
 * @param mistake a message for the user, in place of all else. As a value it fails no task, so
 *     Spark does not retry what cannot succeed.
 */
@SuppressWarnings("ArrayRecordComponent") // It is as large as the model, and is never compared.
record Average(
    float[] state,
    long rows,
    List<float[]> reports,
    Times spent,
    List<Seat> seats,
    @Nullable String mistake)
    implements Serializable {
  /** Where a worker trained, for Spark's scheduler and for the user. */
  record Seat(String location, String description) implements Serializable {}

  static Average ofMistake(String message) {
    return new Average(new float[0], 0, List.of(), Times.NONE, List.of(), message);
  }

  void requireNoMistake() {
    if (mistake != null) {
      throw new BadInputException(mistake);
    }
  }

  /** Takes in the next workers' result, and reuses this one's arrays. */
  Average merge(Average next) {
    if (mistake != null || next.mistake != null) {
      return mistake != null ? this : next;
    }
    // In this form, a weight that is frozen stays exactly as it is.
    float part = (float) next.rows / (float) Math.max(rows + next.rows, 1);
    for (int i = 0; i < state.length; i++) {
      state[i] += part * (next.state[i] - state[i]);
    }
    for (int batch = 0; batch < reports.size(); batch++) {
      float[] report = reports.get(batch);
      for (int i = 0; i < report.length; i++) {
        report[i] += next.reports.get(batch)[i];
      }
    }
    return new Average(
        state,
        rows + next.rows,
        reports,
        spent.plus(next.spent),
        Stream.concat(seats.stream(), next.seats.stream()).toList(),
        null);
  }
}
