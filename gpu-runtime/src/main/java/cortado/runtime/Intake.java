package cortado.runtime;

import cortado.kernels.Shape;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Edge;
import cortado.runtime.plan.Net;
import cortado.runtime.plan.Node;
import cortado.runtime.plan.Report;
import cortado.runtime.plan.Wiring;
import cortado.runtime.spec.InputLayers;
import cortado.runtime.spec.NetSpec;
import cortado.runtime.spec.Preprocessing;
import cortado.runtime.spec.schema.Caffe.LossParameter;
import java.io.Serializable;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * Turns a batch's rows into a net's inputs: it preprocesses them and puts them along each input's
 * row axis.
 */
public final class Intake {
  private final Blueprint blueprint;
  private final List<Input> inputs;
  private FloatBuffer prepared = FloatBuffer.allocate(0);
  private FloatBuffer arranged = FloatBuffer.allocate(0);

  /** Whole numbers from 0 up to {@code count}, or the one label that the net ignores. */
  public record Classes(int count, @Nullable Integer ignored) implements Serializable {}

  private record Input(Field field, Optional<Preprocessing> preprocessing) {}

  Intake(Blueprint blueprint) {
    this.blueprint = blueprint;
    inputs =
        blueprint.wiring().inputs().stream()
            .filter(edge -> blueprint.inputs().containsKey(edge.name()))
            .map(this::input)
            .toList();
  }

  /** Returns the columns that a batch for this net has. */
  public static List<Field> fields(Blueprint blueprint) {
    return new Intake(blueprint).inputs.stream().map(Input::field).toList();
  }

  /** Returns the range of an input that a loss reads as labels or an Embed layer as indices. */
  public static @Nullable Classes classes(Blueprint blueprint, String input) {
    Wiring wiring = blueprint.wiring();
    for (Report.Fault fault : blueprint.report().faults()) {
      for (Node node : wiring.nodes()) {
        int bottom = node.isLoss() ? 1 : node.type().equals("Embed") ? 0 : -1;
        if (bottom >= 0
            && node.name().equals(fault.layer())
            && node.bottoms().get(bottom).name().equals(input)
            && wiring.producer(node.bottoms().get(bottom)).isInput()) {
          LossParameter loss = node.options().getLossParam();
          return new Classes(fault.limit(), loss.hasIgnoreLabel() ? loss.getIgnoreLabel() : null);
        }
      }
    }
    return null;
  }

  /** {@code random} draws crops and mirrors; it is null in scoring. */
  void load(Batch batch, Net net, @Nullable SplittableRandom random) {
    for (int column = 0; column < inputs.size(); column++) {
      Input input = inputs.get(column);
      String name = input.field.name();
      Shape shape = blueprint.withRows(name, batch.rows());
      FloatBuffer values = batch.values(column);
      if (input.preprocessing.isPresent()) {
        prepared = roomFor(prepared, shape);
        int width = input.preprocessing.get().result().count();
        for (int row = 0; row < batch.rows(); row++) {
          input
              .preprocessing
              .get()
              .apply(batch.cell(column, row), prepared.slice(row * width, width), random);
        }
        values = prepared;
      }
      if (blueprint.rowAxis(name) == 1) {
        arranged = roomFor(arranged, shape);
        int width = shape.count(2, shape.rank());
        for (int part = 0; part < shape.count(0, 2); part++) {
          arranged.put(
              part * width,
              values,
              (part % batch.rows() * shape.dim(0) + part / batch.rows()) * width,
              width);
        }
        values = arranged;
      }
      net.load(name, shape, values);
    }
  }

  private Input input(Edge edge) {
    NetSpec.Located located = blueprint.wiring().producer(edge).located();
    Shape stored = InputLayers.storedShape(located, edge.top());
    int width = stored.rank() == 0 ? 0 : stored.with(blueprint.rowAxis(edge.name()), 1).count();
    if (width == 0) {
      throw located.fault(
          "input \""
              + edge.name()
              + "\" has shape "
              + stored
              + "; expected an axis of rows and at least one value in each row");
    }
    Optional<Preprocessing> preprocessing = Preprocessing.of(located, edge.top());
    if (preprocessing.isPresent() && blueprint.rowAxis(edge.name()) != 0) {
      throw located.fault(
          "it transforms \""
              + edge.name()
              + "\", whose rows are sequences; expected no transform_param or mean there");
    }
    return new Input(new Field(edge.name(), width), preprocessing);
  }

  private static FloatBuffer roomFor(FloatBuffer buffer, Shape shape) {
    return buffer.capacity() >= shape.count() ? buffer : FloatBuffer.allocate(shape.count());
  }
}
