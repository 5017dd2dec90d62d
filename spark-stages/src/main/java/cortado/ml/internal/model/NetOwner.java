package cortado.ml.internal.model;

import java.util.function.Function;
import org.apache.spark.ml.param.Params;

/**
 * Takes a stage apart into its net, which is large, and the rest. The writer of each stage that
 * holds a net implements this, so that the stage itself needs no such public methods.
 */
public interface NetOwner {
  FittedNet net();

  /**
   * Returns what makes the stage again from its net, with its Params, summary and counts. It does
   * not refer to the net.
   */
  Function<FittedNet, Params> withoutNet();
}
