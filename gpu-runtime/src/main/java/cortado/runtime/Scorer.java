package cortado.runtime;

import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Edge;
import cortado.runtime.plan.Exchange;
import cortado.runtime.plan.Net;
import cortado.runtime.spec.Blob;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A loan of a loaded model to one task. Closing it gives the model back. */
public final class Scorer implements AutoCloseable {
  private final Blueprint blueprint;
  private final Net net;
  private @Nullable Runnable giveBack;

  Scorer(Blueprint blueprint, Net net, Runnable giveBack) {
    this.blueprint = blueprint;
    this.net = net;
    this.giveBack = giveBack;
  }

  /** Returns, for each output, each row's values: null where a Filter dropped the row. */
  public List<float[][]> score(Batch batch) {
    if (giveBack == null) {
      throw new IllegalStateException("the scorer is closed");
    }
    batch.loadInto(net, blueprint);
    net.forward(0, 0, Exchange.ALONE);
    List<float[][]> outputs = new ArrayList<>();
    for (Edge edge : blueprint.goal().outputs()) {
      Blob blob = net.output(edge);
      int width = blob.shape().count(1, blob.shape().rank());
      int[] origins = net.rowsOf(edge);
      float[][] rows = new float[batch.rows()][];
      for (int i = 0; i < origins.length; i++) {
        rows[origins[i]] = Arrays.copyOfRange(blob.values(), i * width, (i + 1) * width);
      }
      outputs.add(rows);
    }
    return outputs;
  }

  @Override
  public void close() {
    if (giveBack != null) {
      giveBack.run();
      giveBack = null;
    }
  }
}
