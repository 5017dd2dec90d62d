package cortado.runtime;

import cortado.runtime.plan.Blueprint;
import cortado.runtime.spec.Weights;
import java.io.Serializable;
import java.util.List;
import java.util.UUID;

/**
 * A net's outputs and the weights that compute them.
 *
 * @param id the same in every copy, so that an executor loads the weights once
 */
public record ScoringTask(UUID id, Blueprint blueprint, Weights weights) implements Serializable {
  /** Refuses outputs that mix rows, and layers without weights. */
  public static ScoringTask of(Blueprint blueprint, Weights weights) {
    blueprint.requireRowByRowOutputs();
    blueprint.parameters().requireComplete(weights);
    return new ScoringTask(UUID.randomUUID(), blueprint, weights);
  }

  public List<Field> fields() {
    return Intake.fields(blueprint);
  }
}
