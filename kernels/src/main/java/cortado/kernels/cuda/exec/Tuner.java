package cortado.kernels.cuda.exec;

import cortado.kernels.Buffer;
import cortado.kernels.DeviceException;
import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Operands;
import cortado.kernels.Resources;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.kernels.cuda.driver.CudaGraph;
import cortado.kernels.cuda.driver.Driver;
import cortado.kernels.cuda.driver.Event;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Times an operation's algorithms on one GPU, and remembers the fastest for similar shapes. */
final class Tuner {
  private static final Logger LOG = LoggerFactory.getLogger(Tuner.class);

  /**
   * A later algorithm has to win by more than noise, so that the choice seldom varies between runs.
   */
  private static final double MARGIN = 0.97;

  /** Short kernels are repeated until they amount to about this much work. */
  private static final double ENOUGH_FLOPS = 4e9;

  private static final int MAX_REPEATS = 6;

  private final Map<String, String> choices = new HashMap<>();

  /**
   * Returns the algorithms to try in turn: the fastest first. Tasks take turns here, so that they
   * do not spoil each other's timings.
   */
  synchronized List<Algorithm> fastestFirst(
      CudaBackend backend, Op op, List<Algorithm> candidates) {
    // A trial would spoil the input of an in-place operation. The last algorithm is ours, which
    // reads and writes each value only once.
    if (candidates.size() == 1 || op.overwritable() != null) {
      return candidates.subList(candidates.size() - 1, candidates.size());
    }
    String best =
        choices.computeIfAbsent(
            kind(op) + candidates.get(0).name(), unused -> benchmark(backend, op, candidates));
    return candidates.stream()
        .sorted(Comparator.comparing(algorithm -> !algorithm.name().equals(best)))
        .toList();
  }

  /**
   * Rounds up the extents that may count rows, so that a short batch needs no timing of its own.
   */
  private static String kind(Op op) {

    return Operands.replace(
            op,
            t -> {
              int[] dims = t.shape().dims();
              for (int axis = 0; axis < Math.min(dims.length, dims.length == 2 ? 2 : 1); axis++) {
                dims[axis] = Integer.SIZE - Integer.numberOfLeadingZeros(dims[axis] - 1) + 1;
              }
              return Tensor.of(
                  new Buffer("", t.type()), t.is(Layout.ROW_MAJOR) ? 0 : 1, Shape.of(dims));
            })
        .toString();
  }

  private static String benchmark(CudaBackend backend, Op op, List<Algorithm> candidates) {
    CudaStream stream = backend.stream(0);
    long scratchBefore = stream.scratch.bytes();
    String best = "";
    double shortest = Double.POSITIVE_INFINITY;
    Map<String, Long> nanos = new LinkedHashMap<>();
    for (Algorithm algorithm : candidates) {
      try (LaunchPlan plan = LaunchPlan.write(backend, op, algorithm.author())) {
        double millis = millis(plan, stream);
        nanos.put(algorithm.name(), Math.round(millis * 1e6));
        if (millis < MARGIN * shortest) {
          best = algorithm.name();
          shortest = millis;
        }
      } catch (Algorithm.Unsupported | DeviceException e) {
        // A fault of the GPU itself is permanent, and so comes up again below.
        LOG.trace("{} cannot run {}: {}", algorithm.name(), op, e.getMessage());
      }
    }
    Driver.await(stream.handle);
    stream.scratch.shrinkTo(scratchBefore);
    LOG.debug("{} is the fastest of {} ns for {}", best, nanos, op);
    return best;
  }

  /** In a graph, as it will run later, the host's cost of a call does not count. */
  private static double millis(LaunchPlan plan, CudaStream stream) {
    int repeats = (int) Math.min(1 + ENOUGH_FLOPS / (double) (plan.op().flops() + 1), MAX_REPEATS);
    stream.scratch.growTo(plan.scratchBytes());
    plan.queue(stream);
    try (var resources = new Resources()) {
      CudaGraph graph =
          resources.add(
              new CudaGraph(
                  stream.handle,
                  () -> IntStream.range(0, repeats).forEach(i -> plan.queue(stream))));
      Event start = Event.timed(resources);
      Event end = Event.timed(resources);
      graph.launch();
      start.mark(stream.handle);
      graph.launch();
      end.mark(stream.handle);
      return end.millisSince(start) / repeats;
    }
  }
}
