package cortado.ml.internal.fit;

import cortado.ml.internal.input.Centring;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.metrics.Measure;
import cortado.runtime.data.Field;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.PredictorNet;
import cortado.runtime.plan.Blueprint;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What an estimator has worked out for one fit.
 *
 * @param validation planned only if there are rows to validate on
 * @param scoring what the model will compute, which has to have weights when the fit is over
 * @param labelling null unless the estimator is a classifier or a regressor
 */
record FitPlan(
    TrainedNet net,
    Phase training,
    Supplier<Phase> validation,
    Blueprint scoring,
    @Nullable Labelling labelling) {
  /** One phase with its losses, and the reader for each of its inputs. */
  record Phase(Blueprint blueprint, BiFunction<Blueprint, Field, ColumnReader> reader) {}

  /**
   * A predictor's label column, the weights of its classes, if any, and how scores are measured.
   */
  record Labelling(
      String column,
      Centring centring,
      PredictorNet.Supervised net,
      Map<Integer, Double> classWeights,
      Measure measure) {}
}
