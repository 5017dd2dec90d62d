package cortado.ml.internal.distributed.sync;

import cortado.runtime.collective.Collective;
import cortado.runtime.collective.Link;
import cortado.runtime.collective.WireFormat;
import cortado.runtime.layout.Parameter;
import cortado.runtime.layout.SparseRows;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** A collective whose work the {@link Aggregator} does. It sums only the gradient's own buckets. */
record DriverCollective(Link<Message> link, int rank, int size, WireFormat format)
    implements Collective {
  @Override
  public void sum(float[] values, int from, int to) throws IOException {
    link.send(Message.GRADIENT, format, values, from, to);
    link.receive(Message.GRADIENT, format, values, from, to);
  }

  @Override
  public List<SparseRows> sumRows(List<Parameter> tables, List<SparseRows> gradients)
      throws IOException {
    link.sendRows(Message.ROWS, format, gradients);
    return link.receiveRows(Message.ROWS, format, tables);
  }

  @Override
  public List<float[]> gather(float[] own) throws IOException {
    link.sendCounted(Message.GATHER, own);
    List<float[]> all = new ArrayList<>();
    while (all.size() < size) {
      all.add(link.receiveCounted(Message.GATHER));
    }
    return all;
  }

  @Override
  public int leastWorthSumming() {
    return 0;
  }
}
