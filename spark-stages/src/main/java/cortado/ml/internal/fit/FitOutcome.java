package cortado.ml.internal.fit;

import cortado.ml.internal.distributed.Fit;
import cortado.ml.internal.metrics.Measurement;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.internal.report.ColumnTables;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What a fit gives. The functions take {@code fitted} and do not refer to it, so that a summary can
 * stay in memory while its model does not.
 *
 * @param notes what was decided about the rows before training
 * @param measuring gives a predictor's figures: at once for validation rows, else by a Spark job
 * @param columns gives what a report says of a predictor's columns, by a Spark job
 * @param shifted whether the net was changed after its best epoch was validated
 */
public record FitOutcome(
    FittedNet fitted,
    Fit.Result result,
    List<String> freshLayers,
    List<String> notes,
    @Nullable Function<FittedNet, Measurement> measuring,
    @Nullable Function<FittedNet, ColumnTables> columns,
    boolean shifted) {}
