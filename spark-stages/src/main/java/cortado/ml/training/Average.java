package cortado.ml.training;

import java.io.Serializable;
import java.util.List;
import java.util.stream.Stream;

/**
 * What some workers made of a round.
 *
 * @param state the mean of their states, weighted by their rows
 * @param reports each batch's report, summed over them
 */
@SuppressWarnings("ArrayRecordComponent") // It is as large as the model, and is never compared.
record Average(float[] state, long rows, List<float[]> reports, Times spent, List<Seat> seats)
    implements Serializable {
  /** Where a worker trained, for Spark's scheduler and for the user. */
  record Seat(String location, String description) implements Serializable {}

  /** Takes in the next workers' result, and reuses this one's arrays. */
  Average merge(Average next) {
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
        Stream.concat(seats.stream(), next.seats.stream()).toList());
  }
}
