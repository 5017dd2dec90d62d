package cortado.kernels.cuda.exec;

import cortado.kernels.DataType;
import cortado.kernels.Memory;
import cortado.kernels.Op;
import cortado.kernels.Operands;
import cortado.kernels.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Spreads a list of operations over streams. One waits for another only if they touch the same
 * memory and either writes it, so a weight gradient runs beside the rest of the backward pass.
 */
final class StreamSchedule {
  // Rough costs, which only decide the streams.
  private static final double LAUNCH_MICROS = 2;
  private static final double FLOATS_PER_MICRO = 5e5;
  private static final double FLOPS_PER_MICRO = 2e7;

  /** An operation's stream, and the operations on other streams that it has to wait for. */
  record Entry(int stream, List<Integer> awaited) {}

  /** It counts bytes, since buffers of different types may share one memory. */
  private record Access(long from, long to, int index) {
    boolean overlaps(Tensor tensor) {
      return from < tensor.type().bytes(tensor.end()) && tensor.type().bytes(tensor.offset()) < to;
    }
  }

  private final List<Entry> entries = new ArrayList<>();
  private final List<Double> ends = new ArrayList<>();
  private final Map<Memory, List<Access>> reads = new HashMap<>();
  private final Map<Memory, List<Access>> writes = new HashMap<>();
  private final double[] streamEnds;

  /** For each stream, the last operation of each other stream that it has waited for. */
  private final int[][] seen;

  private StreamSchedule(int streams) {
    streamEnds = new double[streams];
    seen = new int[streams][streams];
    Stream.of(seen).forEach(row -> Arrays.fill(row, -1));
  }

  static List<Entry> of(List<Op> ops, int streams) {
    var schedule = new StreamSchedule(streams);
    ops.forEach(schedule::add);
    return schedule.entries;
  }

  private void add(Op op) {
    Operands operands = Operands.of(op);
    int[] latest = new int[streamEnds.length];
    Arrays.fill(latest, -1);
    Stream.concat(
            operands.all().stream().flatMap(tensor -> overlapping(writes, tensor)),
            operands.written().stream().flatMap(tensor -> overlapping(reads, tensor)))
        .forEach(
            earlier -> {
              int stream = entries.get(earlier.index).stream;
              latest[stream] = Math.max(latest[stream], earlier.index);
            });
    double ready = IntStream.of(latest).filter(i -> i >= 0).mapToDouble(ends::get).max().orElse(0);
    // Of the streams that are free in time, the fullest leaves the most room for later work.
    int stream =
        IntStream.range(0, streamEnds.length)
            .boxed()
            .min(
                Comparator.<Integer>comparingDouble(l -> Math.max(streamEnds[l], ready))
                    .thenComparingDouble(l -> -streamEnds[l]))
            .orElseThrow();
    List<Integer> awaited = new ArrayList<>();
    for (int other = 0; other < latest.length; other++) {
      if (other != stream && latest[other] > seen[stream][other]) {
        awaited.add(latest[other]);
        seen[stream][other] = latest[other];
      }
    }
    streamEnds[stream] =
        Math.max(streamEnds[stream], ready)
            + LAUNCH_MICROS
            + operands.all().stream().mapToDouble(Tensor::count).sum() / FLOATS_PER_MICRO
            + (double) op.flops() / FLOPS_PER_MICRO;
    operands.written().forEach(this::noteWrite);
    operands.inputs().forEach(tensor -> accesses(reads, tensor).add(access(tensor)));
    ends.add(streamEnds[stream]);
    entries.add(new Entry(stream, awaited));
  }

  /** Whoever would wait for an access within this one's range now waits for this one. */
  private void noteWrite(Tensor tensor) {
    Access write = access(tensor);
    for (Map<Memory, List<Access>> kind : List.of(reads, writes)) {
      accesses(kind, tensor).removeIf(old -> old.from >= write.from && old.to <= write.to);
    }
    accesses(writes, tensor).add(write);
  }

  private Access access(Tensor tensor) {
    DataType type = tensor.type();
    return new Access(type.bytes(tensor.offset()), type.bytes(tensor.end()), entries.size());
  }

  private static Stream<Access> overlapping(Map<Memory, List<Access>> kind, Tensor tensor) {
    return accesses(kind, tensor).stream().filter(access -> access.overlaps(tensor));
  }

  private static List<Access> accesses(Map<Memory, List<Access>> kind, Tensor tensor) {
    return kind.computeIfAbsent(tensor.buffer().memory(), unused -> new ArrayList<>());
  }
}
