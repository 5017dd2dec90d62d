package cortado.runtime.plan;

import cortado.runtime.graph.Stage;
import java.util.HashMap;
import java.util.Map;

/**
 * What a program costs.
 *
 * @param flops the forward floating-point operations of each layer's matrix products, by its name
 * @param activationBytes the memory for everything but inputs, parameters and a backend's scratch
 */
public record Costs(Map<String, Long> flops, long activationBytes) {
  static Costs of(Plan plan) {
    Map<String, Long> flops = new HashMap<>();
    plan.tape
        .steps(Stage.FORWARD)
        .forEach(step -> flops.merge(step.layer(), step.op().flops(), Long::sum));
    return new Costs(flops, Float.BYTES * Slot.assign(plan).stream().mapToLong(Slot::size).sum());
  }
}
