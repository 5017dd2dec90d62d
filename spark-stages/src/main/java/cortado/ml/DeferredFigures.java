package cortado.ml;

import cortado.ml.internal.fit.FitOutcome;
import cortado.ml.internal.metrics.Measurement;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.internal.report.ColumnTables;
import java.io.Serializable;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The parts of a predictor's summary that may need a Spark job. Each is worked out once, when it is
 * first asked for. It is null for other models, and in another JVM unless it was known before.
 */
final class DeferredFigures implements Serializable {
  private static final long serialVersionUID = 1;

  private transient @Nullable Function<FittedNet, Measurement> measuring;
  private transient @Nullable Function<FittedNet, ColumnTables> describing;
  private @Nullable Evaluation evaluation;
  private @Nullable ColumnTables columns;

  DeferredFigures(FitOutcome outcome) {
    measuring = outcome.measuring();
    describing = outcome.columns();
  }

  synchronized @Nullable Evaluation evaluation(@Nullable FittedNet net) {
    if (measuring != null && net != null) {
      evaluation = new Evaluation(measuring.apply(net));
      measuring = null;
    }
    return evaluation;
  }

  synchronized @Nullable ColumnTables columns(@Nullable FittedNet net) {
    if (describing != null && net != null) {
      columns = describing.apply(net);
      describing = null;
    }
    return columns;
  }
}
