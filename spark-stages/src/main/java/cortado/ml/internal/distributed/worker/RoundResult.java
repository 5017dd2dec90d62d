package cortado.ml.internal.distributed.worker;

import cortado.ml.internal.checkpoint.Times;
import cortado.runtime.layout.Report;
import java.io.Serializable;
import java.util.List;
import java.util.stream.Stream;

/**
 * What some workers made of a round.
 *
 * @param state the mean of their states, weighted by their rows
 * @param reports each batch's report, merged over them
 */
@SuppressWarnings("ArrayRecordComponent") // It is as large as the model, and is never compared.
public record RoundResult(
    float[] state, long rows, Report layout, List<float[]> reports, Times spent, List<Host> hosts)
    implements Serializable {
  /** Where a worker trained, for Spark's scheduler and for the user. */
  public record Host(String location, String description) implements Serializable {}

  /** Takes in the next workers' result, and reuses this one's arrays. */
  public RoundResult merge(RoundResult next) {
    // In this form, a weight that no worker has moved stays exactly as it is.
    float part = (float) next.rows / (float) Math.max(rows + next.rows, 1);
    for (int i = 0; i < state.length; i++) {
      state[i] += part * (next.state[i] - state[i]);
    }
    for (int batch = 0; batch < reports.size(); batch++) {
      layout.merge(reports.get(batch), next.reports.get(batch));
    }
    return new RoundResult(
        state,
        rows + next.rows,
        layout,
        reports,
        spent.plus(next.spent),
        Stream.concat(hosts.stream(), next.hosts.stream()).toList());
  }
}
