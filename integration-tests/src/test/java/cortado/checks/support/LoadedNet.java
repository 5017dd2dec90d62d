package cortado.checks.support;

import cortado.kernels.Backend;
import cortado.kernels.Constants;
import cortado.kernels.DataType;
import cortado.kernels.Device;
import cortado.kernels.Literal;
import cortado.kernels.Memory;
import cortado.kernels.Resources;
import cortado.kernels.Tensor;
import cortado.kernels.TestDevices;
import cortado.runtime.Weights;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import cortado.runtime.program.Exchange;
import cortado.runtime.program.Net;
import cortado.runtime.program.Transfers;
import java.util.LinkedHashMap;
import java.util.Map;

/** A net on a device, fed with whole batches of any type. */
public final class LoadedNet implements AutoCloseable {
  private final Resources resources = new Resources();
  private final Blueprint blueprint;

  private final Backend backend;
  private final Tensor weights;
  private final Net net;

  public LoadedNet(String name, Blueprint blueprint, Weights given) {
    this.blueprint = blueprint;
    blueprint.parameters().requireComplete(given);
    Device device = resources.add(TestDevices.open(name));
    backend = resources.add(device.open(1));
    weights =
        Transfers.copyOf(
            device, backend, resources, "weights", blueprint.parameters().initial(given, 0));
    Memory memory = weights.buffer().memory();
    net =
        resources.add(
            blueprint.goal().gradients() == Goal.Gradients.NONE
                ? new Net(blueprint, device, backend, memory, resources.add(new Constants(device)))
                : new Net(blueprint, device, backend, memory));
  }

  /** Returns the outputs by name. Inputs that the net does not need are left out. */
  public Map<String, Literal> forward(Map<String, Literal> inputs) {
    for (String name : blueprint.inputs().keySet()) {
      Literal given = inputs.get(name);
      DataType type =
          name.startsWith("seed/")
              ? DataType.FLOAT32
              : blueprint.graph().type(blueprint.graph().input(name));
      net.load(name, Literal.of(type, given.shape(), given::get));
    }
    net.forward(0, 0, Exchange.ALONE);
    Map<String, Literal> outputs = new LinkedHashMap<>();
    blueprint.goal().outputs().forEach(edge -> outputs.put(edge.name(), net.read(edge)));
    return outputs;
  }

  /** Returns the flat gradient for the last forward pass. */
  public float[] backward() {
    net.backward();
    return net.readGradient();
  }

  /** Returns the flat weights, with any statistics that training has moved. */
  public float[] weights() {
    return Transfers.read(backend, weights);
  }

  @Override
  public void close() {
    resources.close();
  }
}
