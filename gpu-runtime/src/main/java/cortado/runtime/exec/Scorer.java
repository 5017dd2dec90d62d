package cortado.runtime.exec;

import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.runtime.data.Batch;
import cortado.runtime.data.Feed;
import cortado.runtime.data.Group;
import cortado.runtime.data.GroupLimit;
import cortado.runtime.data.Intake;
import cortado.runtime.data.RaggedInputs;
import cortado.runtime.graph.Edge;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import cortado.runtime.program.Exchange;
import cortado.runtime.program.Net;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A loan of a loaded model to one task. Closing it gives the model back. */
public final class Scorer implements AutoCloseable {
  private final Blueprint blueprint;
  private final RaggedInputs ragged;
  private final GroupLimit limit;
  private final Net net;
  private final Intake intake;
  private @Nullable Runnable giveBack;
  private float[] report = new float[0];

  Scorer(
      Blueprint blueprint,
      RaggedInputs ragged,
      GroupLimit limit,
      Net net,
      Intake intake,
      Runnable giveBack) {
    this.intake = intake;
    this.blueprint = blueprint;
    this.ragged = ragged;
    this.limit = limit;
    this.net = net;
    this.giveBack = giveBack;
  }

  /** Returns, for each output, each row's values: null where a Filter dropped the row. */
  public List<double[][]> score(Batch batch) {
    return score(batch, batch.capacity());
  }

  /** Likewise for a batch that is split by length, into groups of at most {@code groupRows}. */
  public List<double[][]> score(Batch batch, int groupRows) {
    return score(batch, groupRows, () -> {});
  }

  /** Also runs {@code check} before each group, which may end the work by throwing. */
  public List<double[][]> score(Batch batch, int groupRows, Runnable check) {
    if (giveBack == null) {
      throw new IllegalStateException("the scorer is closed");
    }
    Goal goal = blueprint.goal();
    List<double[][]> outputs =
        goal.outputs().stream().map(edge -> new double[batch.rows()][]).toList();
    List<Group> groups =
        Group.forScoring(
            batch, ragged, limit, groupRows, !goal.losses() && goal.metrics().isEmpty());
    List<List<Feed>> feeds = intake.prepare(batch, groups, null);
    if (groups.size() > 1 && blueprint.comparingLayer().isPresent()) {
      List<Runnable> parts =
          feeds.stream().<Runnable>map(part -> () -> part.forEach(feed -> feed.load(net))).toList();
      report = net.forward(0, 0, Exchange.ALONE, parts);
      return outputs;
    }
    report = new float[blueprint.report().size()];
    for (int i = 0; i < groups.size(); i++) {
      check.run();
      feeds.get(i).forEach(feed -> feed.load(net));
      blueprint.report().merge(report, net.forward(0, 0, Exchange.ALONE));
      for (int output = 0; output < outputs.size(); output++) {
        split(goal.outputs().get(output), batch, groups.get(i), outputs.get(output));
      }
    }
    return outputs;
  }

  /** Gives each of a group's rows its part of an output, without any padding. */
  private void split(Edge edge, Batch batch, Group group, double[][] rows) {
    Literal all = net.read(edge);
    if (blueprint.takesOneRow()) {
      rows[0] = IntStream.range(0, all.shape().count()).mapToDouble(all::get).toArray();
      return;
    }
    Optional<String> packed = blueprint.sequencesOf(edge);
    if (packed.isPresent()) {
      int first = 0;
      for (int row : group.rows()) {
        int tokens = ragged.length(batch, packed.get(), row);
        rows[row] = Outputs.cut(all, all.shape().with(0, tokens), 0, first);
        first += tokens;
      }
      return;
    }
    int axis = blueprint.rowAxis(edge);
    int[] places = net.rowsOf(edge, axis);
    Shape one = all.shape().with(axis, 1);
    Set<Integer> padded = ragged.pads() ? ragged.freeAxes(edge) : Set.of();
    for (int i = 0; i < places.length && places[i] < group.rows().length; i++) {
      int row = group.rows()[places[i]];
      Shape part = one;
      for (int free : padded) {
        part = part.with(free, ragged.maskedLength(batch, row));
      }
      rows[row] = Outputs.cut(all, part, axis, i);
    }
  }

  /** Returns the sums and counts of the last batch. */
  public float[] report() {
    return report;
  }

  @Override
  public void close() {
    if (giveBack != null) {
      giveBack.run();
      giveBack = null;
    }
  }
}
