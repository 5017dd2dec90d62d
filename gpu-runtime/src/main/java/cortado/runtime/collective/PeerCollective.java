package cortado.runtime.collective;

import cortado.runtime.layout.Parameter;
import cortado.runtime.layout.SparseRows;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A collective in which every worker is connected to every other. Each owns a slice of the values:
 * it gets all workers' parts of that slice, adds them and sends the sum to all, as a reduce-scatter
 * and an all-gather. So of n values each worker sends 2n (size - 1) / size.
 *
 * <p>Sending never waits, so there is no deadlock. No worker can be more than one call ahead of
 * another, which bounds what is queued. A call may return while its last frames are still leaving.
 */
final class PeerCollective implements Collective {
  private enum Kind {
    PART,
    SUM,
    GATHER
  }

  private final int rank;
  private final int size;
  private final WireFormat format;
  private final List<Link<Kind>> links;

  /** The other ranks from the next one on, so that not all workers send to one at a time. */
  private final int[] peers;

  private final float[] total = new float[Link.FRAME_VALUES];
  private final float[] terms = new float[Link.FRAME_VALUES];

  /** {@code others} are in the order of their ranks. */
  PeerCollective(int rank, List<Connection> others, WireFormat format) {
    this.rank = rank;
    this.format = format;
    size = others.size() + 1;
    links =
        others.stream()
            .map(connection -> new Link<>(connection, Kind.class, /* waitsForRoom= */ false))
            .toList();
    peers = IntStream.range(1, size).map(i -> (rank + i) % size).toArray();
  }

  @Override
  public int rank() {
    return rank;
  }

  @Override
  public int size() {
    return size;
  }

  /** One whole frame for each worker. */
  @Override
  public int leastWorthSumming() {
    return size * Link.FRAME_VALUES;
  }

  @Override
  public void sum(float[] values, int from, int to) throws IOException {
    int[] starts = new int[size + 1];
    Arrays.setAll(starts, owner -> from + Collective.sliceStart(to - from, owner, size));
    for (int peer : peers) {
      link(peer).send(Kind.PART, format, values, starts[peer], starts[peer + 1]);
    }
    for (int at = starts[rank], count; at < starts[rank + 1]; at += count) {
      count = Math.min(starts[rank + 1] - at, Link.FRAME_VALUES);
      sumFrame(values, at, count);
      for (int peer : peers) {
        link(peer).send(Kind.SUM, format, values, at, at + count);
      }
    }
    for (int i = peers.length - 1; i >= 0; i--) {
      link(peers[i]).receive(Kind.SUM, format, values, starts[peers[i]], starts[peers[i] + 1]);
    }
  }

  private void sumFrame(float[] values, int at, int count) throws IOException {
    for (int worker = 0; worker < size; worker++) {
      float[] part = worker == 0 ? total : terms;
      if (worker == rank) {
        System.arraycopy(values, at, part, 0, count);
        format.round(part, 0, count);
      } else {
        link(worker).receive(Kind.PART, format, part, 0, count);
      }
      if (worker > 0) {
        for (int i = 0; i < count; i++) {
          total[i] += terms[i];
        }
      }
    }
    format.round(total, 0, count);
    System.arraycopy(total, 0, values, at, count);
  }

  /** Row r belongs to worker r mod size, since the rows that are used most often lie together. */
  @Override
  public List<SparseRows> sumRows(List<Parameter> tables, List<SparseRows> gradients)
      throws IOException {
    List<List<SparseRows>> partitions =
        gradients.stream().map(rows -> rows.partition(size)).toList();
    for (int peer : peers) {
      link(peer).sendRows(Kind.PART, format, pick(partitions, peer));
    }
    List<List<SparseRows>> parts = receiveRows(Kind.PART, tables, rounded(pick(partitions, rank)));
    List<SparseRows> own = rounded(SparseRows.sum(parts));
    for (int peer : peers) {
      link(peer).sendRows(Kind.SUM, format, own);
    }
    List<List<SparseRows>> sums = receiveRows(Kind.SUM, tables, own);
    return IntStream.range(0, tables.size())
        .mapToObj(table -> SparseRows.joined(pick(sums, table)))
        .toList();
  }

  private List<List<SparseRows>> receiveRows(
      Kind kind, List<Parameter> tables, List<SparseRows> own) throws IOException {
    List<List<SparseRows>> all = new ArrayList<>();
    for (int worker = 0; worker < size; worker++) {
      all.add(worker == rank ? own : link(worker).receiveRows(kind, format, tables));
    }
    return all;
  }

  private List<SparseRows> rounded(List<SparseRows> tables) {
    tables.forEach(rows -> format.round(rows.values(), 0, rows.values().length));
    return tables;
  }

  private static List<SparseRows> pick(List<List<SparseRows>> lists, int index) {
    return lists.stream().map(list -> list.get(index)).toList();
  }

  @Override
  public List<float[]> gather(float[] own) throws IOException {
    for (int peer : peers) {
      link(peer).sendCounted(Kind.GATHER, own);
    }
    List<float[]> all = new ArrayList<>();
    for (int worker = 0; worker < size; worker++) {
      all.add(worker == rank ? own : link(worker).receiveCounted(Kind.GATHER));
    }
    return all;
  }

  private Link<Kind> link(int peer) {
    return links.get(peer < rank ? peer : peer - 1);
  }
}
