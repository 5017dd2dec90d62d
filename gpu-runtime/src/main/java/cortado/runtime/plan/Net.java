package cortado.runtime.plan;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Backend;
import cortado.kernels.Buffer;
import cortado.kernels.Device;
import cortado.kernels.Kernel;
import cortado.kernels.Memory;
import cortado.kernels.Resources;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.graph.Stage;
import cortado.runtime.graph.Step;
import cortado.runtime.spec.Blob;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;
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
  private final Backend backend;
  private final @Nullable Tensor gradients;
  private final Programs programs;
  private final Map<String, Shape> shapes = new HashMap<>();
  private Observer observer = Observer.NONE;
  private @Nullable Program current;
  private boolean awaitsBackward;

  /** The backend and the weights, laid out by the blueprint's table, stay the caller's to close. */
  public Net(Blueprint blueprint, Device device, Backend backend, Memory weights) {
    this.blueprint = blueprint;
    this.backend = backend;
    gradients =
        blueprint.goal().gradients() == Goal.Gradients.NONE
            ? null
            : resources.orClose(
                () ->
                    Transfers.zeros(
                        device, backend, resources, "gradients", blueprint.parameters().size()));
    programs =
        resources.add(
            new Programs(
                blueprint,
                device,
                backend,
                weights,
                gradients == null ? null : gradients.buffer().memory()));
  }

  public void observe(Observer next) {
    observer = next;
  }

  /** Sets an input, which stays until it is set again. */
  public void load(String input, Shape shape, FloatBuffer values) {
    current = null;
    shapes.put(input, shape);
    Memory memory = programs.input(input, shape.count());
    if (shape.count() > 0) {
      backend.upload(values, Tensor.of(Buffer.over(input, memory), 0, shape));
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
    current = null;
    // The rows that a Filter keeps decide the shapes after it, so its selector is computed first.
    Map<Integer, Integer> kept = new HashMap<>();
    blueprint
        .selectors()
        .forEach(
            (node, selector) -> {
              Program probe = run(Goal.inference(List.of(selector)), kept, key);
              float[] values =
                  Transfers.read(backend, requireNonNull(probe.plan.outputs.get(selector)));
              kept.put(
                  node,
                  (int) IntStream.range(0, values.length).filter(i -> values[i] != 0).count());
            });
    Program program = run(blueprint.goal(), kept, key);
    Tensor report = Tensor.of(program.plan.tape.report(), 0, Shape.of(program.report.size()));
    float[] values = Transfers.read(backend, report);
    program.report.requireNoFault(values, step);
    exchange.sumReport(values);
    program.report.requireFiniteLoss(values, step);
    if (exchange.isShared()) {
      Transfers.write(backend, values, report);
    }
    program.run(Stage.STATISTICS, observer);
    current = program;
    awaitsBackward = true;
    return values;
  }

  /** Overwrites the gradients with those of the last forward pass. */
  public void backward() {
    backward(from -> {});
  }

  /** Tells {@code finished}, as it goes, the offset from which the flat gradient is complete. */
  public void backward(IntConsumer finished) {
    if (gradients == null) {
      throw new IllegalStateException(
          "this net was planned for inference and keeps nothing for backward");
    }
    if (current == null || !awaitsBackward) {
      throw new IllegalStateException(
          "backward needs a forward pass of its own, on the current inputs");
    }
    awaitsBackward = false;
    current.runBackward(observer, finished);
  }

  /** Returns the flat gradient of the parameters. */
  public Tensor gradients() {
    return requireNonNull(gradients, "this net was planned for inference");
  }

  public Blob output(Edge edge) {
    return blob(requireNonNull(finished().outputs.get(edge), edge.name()));
  }

  /** Returns, for each row of an output, the row of the batch that it belongs to. */
  public int[] rowsOf(Edge edge, int rowAxis) {
    Plan plan = finished();
    int[] rows = IntStream.range(0, requireNonNull(plan.shapes.get(edge)).dim(rowAxis)).toArray();
    List<Tensor> selections = requireNonNull(plan.lineages.get(edge)).selections();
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

  private Program run(Goal goal, Map<Integer, Integer> kept, long key) {
    Program program =
        programs.get(
            new Planner.Request(goal, Map.copyOf(shapes), Map.copyOf(kept), backend.imageLayout()));
    if (program.plan.drawsRandomly) {
      Transfers.write(
          backend, new float[] {(float) (key >>> 40), (float) (key & 0xFFFFFF)}, program.plan.key);
    }
    program.run(Stage.FORWARD, observer);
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
