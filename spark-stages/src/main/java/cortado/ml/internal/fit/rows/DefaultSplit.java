package cortado.ml.internal.fit.rows;

import static org.apache.spark.sql.functions.lit;

import cortado.ml.internal.input.Columns;
import cortado.ml.internal.input.statistics.Survey;
import cortado.ml.internal.model.Labels;
import cortado.ml.param.FitParams;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.runtime.model.Target;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.functions;
import org.jspecify.annotations.Nullable;

/** The rows that the default net holds out by itself, to find its best epoch. */
final class DefaultSplit {
  /** A smaller table cannot spare enough rows to judge an epoch by. */
  private static final int LEAST_ROWS = 200;

  private static final double FRACTION = 0.1;
  private static final int MOST_HELD_ROWS = 100_000;

  /** A class with fewer rows needs them all for training. */
  private static final int LEAST_CLASS_ROWS = 20;

  private final NeuralNetPredictorParams stage;
  private final long seed;
  private final FitRows table;
  private final Target target;
  private final Column counted;
  private final @Nullable Column classes;
  private final Duplicates duplicates;

  DefaultSplit(NeuralNetPredictorParams stage, long seed, FitRows table, Target target) {
    this.stage = stage;
    this.seed = seed;
    this.table = table;
    this.target = target;
    counted =
        stage.getWeightCol().isEmpty()
            ? lit(true)
            : Columns.named(Columns.find(table.data().schema(), stage.getWeightCol()).name()).gt(0);
    classes =
        target instanceof Target.Numbers
            ? null
            : Labels.classes(table.data().schema(), stage.getLabelCol());
    duplicates = Duplicates.of(table, counted, classes);
  }

  /** Whether the stage's Params leave the choice of validation rows to the default net. */
  static boolean isAllowed(FitParams stage) {
    return stage.getValidationIndicatorCol().isEmpty()
        && !stage.isSet(stage.validationFraction())
        && !(stage.isSet(stage.patience()) && stage.getPatience() == 0);
  }

  /** Whether a row's weight counts observations, as in a table that was grouped and counted. */
  boolean isAggregated() {
    return duplicates.areObservations() && !stage.getWeightCol().isEmpty();
  }

  /** Returns nothing if the table cannot spare any rows. */
  Optional<Split> draw() {
    boolean byRow = Split.splitsGroups(table, duplicates);
    long units = byRow ? duplicates.rows() : duplicates.groups();
    if (units < LEAST_ROWS || isAggregated()) {
      return Optional.empty();
    }
    Column eligible = counted;
    if (classes != null) {
      Map<Integer, Long> counts = byRow ? duplicates.rowsByClass() : duplicates.groupsByClass();
      Map<Integer, Long> rare = new TreeMap<>(counts);
      rare.values().removeIf(count -> count >= LEAST_CLASS_ROWS);
      long rest = units - rare.values().stream().mapToLong(Long::longValue).sum();

      if (rest < Math.max(LEAST_ROWS, units / 2)
          || counts.size() - rare.size() < (target instanceof Target.OneClass ? 2 : 1)) {
        return Optional.empty();
      }
      if (!rare.isEmpty()) {
        eligible =
            eligible.and(
                functions.not(
                    functions.exists(
                        classes, one -> one.isInCollection(rare.keySet()).eqNullSafe(true))));
      }
    }

    double fraction = Math.min(FRACTION, (double) MOST_HELD_ROWS / units);
    return Optional.of(
        byRow
            ? Split.byRow(stage, seed, table, duplicates, fraction, eligible)
            : Split.byGroup(table, duplicates, fraction, eligible));
  }

  /**
   * Whether a draw is of use, given the survey of the rows that it leaves for training. It is not
   * if too few rows are valid, or if the table is a lookup table: its inputs are discrete, many of
   * them repeat, and each has one label. Whatever is held out of that is lost.
   */
  boolean isSound(Survey training) {
    boolean lookup =
        !duplicates.areObservations()
            && duplicates.groups() <= duplicates.rows() * 3 / 4
            && table.inputs().stream().noneMatch(Columns::holdsImages)
            && training.features().chanceOfEqualRows() * (double) duplicates.rows() >= 1;
    return training.rows() >= LEAST_ROWS / 2 && !lookup;
  }
}
