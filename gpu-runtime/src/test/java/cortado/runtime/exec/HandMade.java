package cortado.runtime.exec;

import cortado.runtime.data.Batch;
import cortado.runtime.data.Field;
import cortado.runtime.data.RowBuffer;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Input;
import cortado.runtime.graph.Layer;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.Port;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Ports, layers and rows that no prototxt can give. */
final class HandMade {
  private HandMade() {}

  private record Fed(Port port) implements Input {

    @Override
    public String definition() {
      return port.toString();
    }

    @Override
    public Port port(int output) {
      return port;
    }

    @Override
    public Input augmented(int output, int margin, int shift, boolean mirror) {
      throw new UnsupportedOperationException();
    }
  }

  private record Computed(Consumer<LayerContext> body) implements Layer {
    @Override
    public String type() {
      return "Computed";
    }

    @Override
    public String definition() {
      return type();
    }

    @Override
    public void apply(LayerContext context) {
      body.accept(context);
    }
  }

  /** Gives other ports to some inputs, each of which has a layer of its own. */
  static Graph withPorts(Graph graph, Map<String, Port> ports) {
    return graph.map(
        node -> ports.containsKey(node.name()) ? node.with(new Fed(ports.get(node.name()))) : node);
  }

  /** Replaces what the layer of that name computes. */
  static Graph withLayer(Graph graph, String name, Consumer<LayerContext> body) {
    return graph.map(node -> node.name().equals(name) ? node.with(new Computed(body)) : node);
  }

  static RowBuffer row(List<Field> fields, Map<String, double[]> values) {
    var row = new RowBuffer(fields);
    for (Field field : fields) {
      double[] own = values.get(field.name());
      ByteBuffer room = row.next(own.length);
      for (int i = 0; i < own.length; i++) {
        field.put(room, i, own[i]);
      }
    }
    return row;
  }

  static Batch filled(Batch batch, List<Map<String, double[]>> rows) {
    for (int i = 0; i < rows.size(); i++) {
      batch.put(i, row(batch.fields(), rows.get(i)));
    }
    batch.setRows(rows.size());
    return batch;
  }
}
