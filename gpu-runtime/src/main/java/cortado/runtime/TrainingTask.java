package cortado.runtime;

import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Parameter;
import cortado.runtime.solver.SolverSettings;
import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.Weights;
import java.io.Serializable;
import java.util.List;
import java.util.stream.IntStream;

/** All that the driver and the workers of a fit agree on before it starts. */
public record TrainingTask(Blueprint blueprint, SolverSettings solver, long seed)
    implements Serializable {
  public List<Field> fields() {
    return Intake.fields(blueprint);
  }

  /** Returns the task for a fit of that many steps, which some policies need to know. */
  public TrainingTask endingAt(long steps) {
    return new TrainingTask(blueprint, solver.endingAt(steps), seed);
  }

  /**
   * Returns the flat weights to start from: the given layers, and the others from their fillers.
   */
  public float[] initialWeights(Weights given) {
    return blueprint.parameters().initial(given, seed);
  }

  /** Returns the outcome of a fit, unless its last step left the weights broken. */
  public Weights result(float[] flat) {
    for (Parameter p : blueprint.parameters().distinct()) {
      if (!IntStream.range(p.offset(), p.end()).allMatch(i -> Float.isFinite(flat[i]))) {
        throw new BadInputException(
            "parameter "
                + p.owner()
                + " is not finite after the last step. Lower learningRate or scale the inputs");
      }
    }
    return blueprint.parameters().weights("the fitted model", flat);
  }
}
