package cortado.runtime.program;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Backend;
import cortado.kernels.Constants;
import cortado.kernels.DataType;
import cortado.kernels.Device;
import cortado.kernels.Kernel;
import cortado.kernels.Literal;
import cortado.kernels.Memory;
import cortado.kernels.Op;
import cortado.kernels.Resources;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.Blob;
import cortado.runtime.autograd.Stage;
import cortado.runtime.autograd.Step;
import cortado.runtime.graph.Edge;
import cortado.runtime.layout.GradientLayout;
import cortado.runtime.layout.GradientLayout.Bucket;
import cortado.runtime.layout.SparseRows;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import cortado.runtime.plan.Plan;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Runs a blueprint on one backend, for inputs of any fitting shape. One thread uses it at a time.
 */
public final class Net implements AutoCloseable {
  /** Stands between the net and each of its kernels, as a profiler does. */
  public interface Observer {
    Observer NONE = (stage, step, kernel) -> kernel.run();

    void run(Stage stage, Step step, Kernel kernel);
  }

  private final Resources resources = new Resources();
  private final Blueprint blueprint;
  private final Device device;
  private final Backend backend;
  private final Memory weights;
  private final @Nullable Tensor gradients;
  private final RowGradients rowGradients;
  private final Programs programs;
  private final Map<String, Shape> shapes = new HashMap<>();
  private final Map<String, DataType> types = new HashMap<>();

  private final Map<String, Memory> lent = new HashMap<>();

  /** What the next pass has to run first to fill an input. */
  private final Map<String, List<Op>> gathers = new TreeMap<>();

  private Observer observer = Observer.NONE;
  private @Nullable ReportLog log;
  private @Nullable GradientSum sum;
  private @Nullable WholeBatchLoss wholeBatch;
  private @Nullable Program current;
  private boolean awaitsBackward;

  /** The backend and the weights, laid out by the blueprint's table, stay the caller's to close. */
  public Net(Blueprint blueprint, Device device, Backend backend, Memory weights) {
    this(blueprint, device, backend, weights, null);
  }

  /** With {@code constants}, the caller promises that the weights never change. */
  public Net(
      Blueprint blueprint,
      Device device,
      Backend backend,
      Memory weights,
      @Nullable Constants constants) {
    this.blueprint = blueprint;
    this.device = device;
    this.backend = backend;
    this.weights = weights;
    blueprint
        .graph()
        .inputs()
        .forEach(edge -> types.put(edge.name(), blueprint.graph().type(edge)));
    backend.allow(blueprint.precision());
    gradients =
        blueprint.goal().gradients() == Goal.Gradients.NONE
            ? null
            : resources.orClose(
                () ->
                    Transfers.zeros(
                        device, backend, resources, "gradients", blueprint.gradient().size()));
    rowGradients = new RowGradients(blueprint.gradient(), device, backend, resources);
    programs =
        resources.add(
            new Programs(
                blueprint,
                device,
                backend,
                weights,
                gradients == null ? null : gradients.buffer().memory(),
                rowGradients,
                constants));
  }

  public void observe(Observer next) {
    observer = next;
  }

  /** Sets an input, which stays until it is set again. The floats are converted to its type. */
  public void load(String input, Shape shape, FloatBuffer values) {
    DataType type = types.getOrDefault(input, DataType.FLOAT32);
    if (type != DataType.FLOAT32) {
      load(input, Literal.of(type, shape, values::get));
      return;
    }
    reset(input, shape);
    Tensor tensor = stage(input, type, shape);
    if (shape.count() > 0) {
      backend.feed(values, tensor);
    }
  }

  /** Likewise for values of the input's own type. */
  public void load(String input, Literal values) {
    reset(input, values.shape());
    if (values.shape().count() > 0) {
      stage(input, values);
    }
  }

  /** Returns device memory that lasts under that name, from which an input can be computed. */
  public Tensor stage(String name, DataType type, Shape shape) {
    current = null;
    return Tensor.of(programs.input(name, type, shape.count()), 0, shape);
  }

  /** Also sends values there. */
  public Tensor stage(String name, Literal values) {
    Tensor tensor = stage(name, values.type(), values.shape());
    if (tensor.count() > 0) {
      backend.feed(values.bytes(), tensor);
    }
    return tensor;
  }

  /**
   * Lets the kernels read an input from memory that stays the caller's. Each such memory has its
   * own programs.
   */
  public void lend(String input, Shape shape, Memory memory) {
    reset(input, shape);
    lent.put(input, memory);
  }

  /** Sets an input from what is on the device. {@code fill} writes it to its argument. */
  public void load(String input, DataType type, Shape shape, Function<Tensor, List<Op>> fill) {
    reset(input, shape);
    Tensor tensor = stage(input, type, shape);
    if (shape.count() > 0) {
      gathers.put(input, fill.apply(tensor));
    }
  }

  /**
   * Runs the forward pass, and returns the report summed over all workers.
   *
   * @param step names the step in errors
   * @param key decides this pass's random draws
   * @throws BadInputException if an index was out of range or a loss is not finite
   */
  public float[] forward(long step, long key, Exchange exchange) {
    Program program = runForward(blueprint.goal(), key);
    float[] values = Transfers.read(backend, program.reportTensor());
    program.report.deliver(values, step, exchange::sumReport);
    if (exchange.isShared()) {
      Transfers.write(backend, values, program.reportTensor());
    }
    program.run(Stage.STATISTICS, observer);
    current = program;
    awaitsBackward = true;
    return values;
  }

  /**
   * Likewise for a batch that comes in parts.
   *
   * @param parts each loads one part's inputs
   */
  public float[] forward(long step, long key, Exchange exchange, List<Runnable> parts) {
    if (wholeBatch == null && blueprint.comparingLayer().isPresent()) {
      wholeBatch = resources.add(new WholeBatchLoss(blueprint, device, backend, weights));
    }
    float[] total = new float[blueprint.report().size()];
    for (int i = 0; i < parts.size(); i++) {
      Program program = runPart(parts, i, key);
      float[] values = Transfers.read(backend, program.reportTensor());
      program.report.requireNoFault(values, step);
      program.report.merge(total, Arrays.copyOf(values, total.length));
      if (wholeBatch != null) {
        wholeBatch.keep(program.plan);
      }
    }
    if (wholeBatch != null) {
      wholeBatch.compute(step, exchange, total);
    }
    blueprint.report().deliver(total, step, exchange::sumReport);
    return total;
  }

  /**
   * Runs both passes on a batch that comes in parts, and leaves the whole batch's gradient. A loss
   * needs its count, or the rows that it compares, from all parts and workers, so all parts but the
   * last run forward twice.
   */
  public void differentiate(long step, long key, Exchange exchange, List<Runnable> parts) {
    float[] total = forward(step, key, exchange, parts);
    if (sum == null && parts.size() > 1) {
      sum = new GradientSum(gradients(), device, backend, resources);
    }
    List<SparseRows> rows = List.of();
    // Backwards, the programs that were used last are still in the cache.
    for (int i = parts.size() - 1; i >= 0; i--) {
      boolean first = i == parts.size() - 1;
      Program program = first ? requireNonNull(current) : runPart(parts, i, key);
      if (wholeBatch == null) {
        Transfers.write(backend, total, program.reportTensor());
      } else {
        wholeBatch.seed(i, program.plan);
      }
      if (first) {
        program.run(Stage.STATISTICS, observer);
      }
      program.run(Stage.BACKWARD, observer);
      if (sum != null && parts.size() > 1) {
        (first ? sum.start() : i > 0 ? sum.add() : sum.finish()).run();
      }
      rowGradients.follow(program.plan);
      rows = SparseRows.sum(rows, rowGradients.download());
    }
    rowGradients.upload(rows);
  }

  /** A part has the same random draws each time. */
  private Program runPart(List<Runnable> parts, int index, long key) {
    parts.get(index).run();
    long own = new SplittableRandom(key).longs(index + 1L).toArray()[index];
    current = runForward(wholeBatch == null ? blueprint.goal() : wholeBatch.goal(), own);
    awaitsBackward = false;
    return current;
  }

  private Program runForward(Goal goal, long key) {
    flush();
    current = null;
    // The rows that a Filter keeps decide the shapes after it, so its selector is computed first.
    Map<Integer, Integer> kept = new HashMap<>();
    blueprint
        .selectors()
        .forEach(
            (node, selector) -> {
              Program probe = program(Goal.inference(List.of(selector)), kept, key);
              probe.runForward(takeGathers(), observer);
              float[] values =
                  Transfers.read(backend, requireNonNull(probe.plan.outputs.get(selector)));
              kept.put(
                  node,
                  (int) IntStream.range(0, values.length).filter(i -> values[i] != 0).count());
            });
    Program program = program(goal, kept, key);
    program.runForward(takeGathers(), observer);
    return program;
  }

  /** Overwrites the gradients with those of the last forward pass. */
  public void backward() {
    backward(List.of(), bucket -> {});
  }

  /** Also tells {@code finished} of each bucket, in turn, as soon as it is complete. */
  public void backward(List<Bucket> buckets, Consumer<Bucket> finished) {
    if (gradients == null) {
      throw new IllegalStateException(
          "this net was planned for inference and keeps nothing for backward");
    }
    if (current == null || !awaitsBackward) {
      throw new IllegalStateException(
          "backward needs a forward pass of its own, on the current inputs");
    }
    awaitsBackward = false;
    rowGradients.follow(current.plan);
    current.runBackward(buckets, finished, observer);
  }

  /**
   * Queues both passes of a lone worker and then {@code after}, as one piece of work. The report,
   * or its fault, comes from this call, from a later one or from {@link #flush}.
   *
   * @param after is asked once {@link #rowGradients} says where this batch's will be
   */
  public void step(long step, long key, Exchange exchange, Supplier<List<Kernel>> after) {
    if (!blueprint.selectors().isEmpty() || !observer.equals(Observer.NONE)) {
      forward(step, key, exchange);
      backward();
      after.get().forEach(Kernel::run);
      return;
    }
    if (log == null) {
      log = new ReportLog(blueprint.report().size(), device, backend, resources);
    }
    current = null;
    Program program = program(blueprint.goal(), Map.of(), key);
    rowGradients.follow(program.plan);
    log.record(step, program.report, exchange, program.step(takeGathers(), log, after.get()));
  }

  /** Waits for the reports of all queued steps. */
  public void flush() {
    if (log != null) {
      log.drain();
    }
  }

  /** Returns the flat gradient, as {@link GradientLayout} lays it out. */
  public Tensor gradients() {
    return requireNonNull(gradients, "this net was planned for inference");
  }

  public RowGradients rowGradients() {
    return rowGradients;
  }

  /** Returns, after backward, the gradient of all parameters, laid out as the weights are. */
  public float[] readGradient() {
    return blueprint
        .gradient()
        .spread(Transfers.read(backend, gradients()), rowGradients.download());
  }

  public Blob output(Edge edge) {
    return blob(requireNonNull(finished().outputs.get(edge), edge.name()));
  }

  /** Returns an output in its own type. */
  public Literal read(Edge edge) {
    return Literal.download(backend, requireNonNull(finished().outputs.get(edge), edge.name()));
  }

  /** Returns, for each row of an output, the row of the batch that it belongs to. */
  public int[] rowsOf(Edge edge, int rowAxis) {
    Plan plan = finished();
    int[] rows = IntStream.range(0, requireNonNull(plan.shapes.get(edge)).dim(rowAxis)).toArray();
    List<Tensor> selections = plan.selections(edge);
    for (int i = selections.size() - 1; i >= 0; i--) {
      float[] indices = Transfers.read(backend, selections.get(i));
      Arrays.setAll(rows, row -> (int) indices[rows[row]]);
    }
    return rows;
  }

  /** Returns, after backward, the gradient of each input that takes one. */
  public Map<String, Blob> inputGradients() {
    Map<String, Blob> blobs = new LinkedHashMap<>();
    finished().inputGradients.forEach((name, tensor) -> blobs.put(name, blob(tensor)));
    return blobs;
  }

  private void reset(String input, Shape shape) {
    current = null;
    gathers.remove(input);
    lent.remove(input);
    shapes.put(input, shape);
  }

  private List<Op> takeGathers() {
    List<Op> ops = gathers.values().stream().flatMap(List::stream).toList();
    gathers.clear();
    return ops;
  }

  private Program program(Goal goal, Map<Integer, Integer> kept, long key) {
    Program program =
        programs.get(
            new Programs.Key(goal, Map.copyOf(shapes), Map.copyOf(kept), Map.copyOf(lent)));
    if (program.plan.drawsRandomly()) {
      Transfers.write(
          backend, new float[] {(float) (key >>> 40), (float) (key & 0xFFFFFF)}, program.plan.key);
    }
    return program;
  }

  private Plan finished() {
    if (current == null) {
      throw new IllegalStateException("there has been no forward pass on the current inputs");
    }
    return current.plan;
  }

  private Blob blob(Tensor tensor) {
    return new Blob(tensor.shape(), Transfers.read(backend, tensor));
  }

  @Override
  public void close() {
    current = null;
    resources.close();
  }
}
