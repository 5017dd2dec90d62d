package cortado.ml.internal.fit.rows;

import static java.util.Objects.requireNonNull;

import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.ml.internal.checkpoint.CheckpointFolder;
import cortado.ml.internal.input.Columns;
import cortado.ml.internal.input.RawColumns;
import cortado.ml.internal.input.statistics.SparseCounts;
import cortado.ml.internal.model.OutputColumns;
import cortado.ml.param.FitParams;
import cortado.ml.param.NeuralNetParams;
import cortado.runtime.BadInputException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.expressions.Window;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * A fit's rows: those to train on, and any to validate on.
 *
 * @param all both, as they were before the split
 */
public record Split(Dataset<?> all, Dataset<?> training, @Nullable Dataset<?> validation) {
  /** Its multiples, modulo 1, spread as evenly as any numbers can. */
  private static final double GOLDEN_RATIO = 0.6180339887498949;

  /** Among fewer groups, a draw for each might hold out none of them, or all. */
  private static final int FEW_GROUPS = 1000;

  public static boolean isAskedFor(FitParams stage) {
    return !stage.getValidationIndicatorCol().isEmpty() || stage.getValidationFraction() > 0;
  }

  /**
   * Splits as the stage's Params say. The rows have to be the same each time that they are read.
   */
  public static Split of(NeuralNetParams stage, long seed, FitRows table) {
    return of(stage, seed, table, false);
  }

  /** With {@code version1}, copies may part, as in the fits that wrote such checkpoints. */
  static Split of(NeuralNetParams stage, long seed, FitRows table, boolean version1) {
    Dataset<?> data = table.data();
    if (!stage.getValidationIndicatorCol().isEmpty()) {
      return by(
          data,
          Columns.named(Columns.find(data.schema(), stage.getValidationIndicatorCol()).name()));
    }
    double fraction = stage.getValidationFraction();
    if (fraction == 0) {
      return new Split(data, data, null);
    }
    var duplicates = Duplicates.of(table, functions.lit(true), null);
    if (duplicates.groups() == duplicates.rows()
        || splitsGroups(table, duplicates)
        || version1
        || resumesVersion1(stage, data)) {
      return byRow(stage, seed, table, duplicates, fraction, functions.lit(true));
    }
    return byGroup(table, duplicates, fraction, functions.lit(true));
  }

  private static boolean resumesVersion1(NeuralNetParams stage, Dataset<?> data) {
    return !stage.getCheckpointDir().isEmpty()
        && !CheckpointFolder.version1In(
                stage.getCheckpointDir(), HadoopStorage.settings(data.sparkSession()), false)
            .isEmpty();
  }

  /** Whether rows with equal inputs may fall on both sides. Equal images are always copies. */
  static boolean splitsGroups(FitRows table, Duplicates duplicates) {
    return duplicates.areObservations() && table.inputs().stream().noneMatch(Columns::holdsImages);
  }

  /** Holds out about that share of the {@code eligible} rows, each with all its copies. */
  static Split byGroup(FitRows table, Duplicates duplicates, double fraction, Column eligible) {
    Column key = Duplicates.KEY;
    Column free = eligible.and(functions.not(key.isInCollection(duplicates.largeGroups())));
    long bound = (long) ((fraction - 0.5) * 0x1p64);
    if (duplicates.groups() < FEW_GROUPS) {
      long[] keys =
          table.data().filter(free).select(key).distinct().collectAsList().stream()
              .mapToLong(row -> row.getLong(0))
              .sorted()
              .toArray();
      if (keys.length > 1) {
        bound =
            keys[(int) Math.max(1, Math.min(Math.rint(fraction * keys.length), keys.length - 1))];
      }
    }
    return by(table.data(), key.lt(bound).and(free));
  }

  /**
   * Holds out about that share of the {@code eligible} rows, and of each set of equal ones. The
   * checkpoints of a fit are tied to this draw.
   */
  static Split byRow(
      FitParams stage,
      long seed,
      FitRows table,
      Duplicates duplicates,
      double fraction,
      Column eligible) {
    Dataset<?> data = table.data();
    List<StructField> fields = new ArrayList<>(table.columns());
    if (!stage.getWeightCol().isEmpty()) {
      fields.add(Columns.find(data.schema(), stage.getWeightCol()));
    }
    // A checkpoint holds its fit's split, which for a fraction that is set goes by whole vectors.
    int leastSparse = isAskedFor(stage) ? (1 << 16) + 1 : SparseCounts.MIN_WIDTH;
    Column hash =
        functions.xxhash64(
            Stream.concat(
                    Stream.of(functions.lit(seed)),
                    fields.stream()
                        .distinct()
                        .map(
                            field ->
                                field.name().equals(RawColumns.PACKED)
                                    ? Duplicates.KEY
                                    : Duplicates.content(field, "float32", leastSparse)))
                .toArray(Column[]::new));
    String name = OutputColumns.temporaryName();
    Column key = functions.col(name);
    // Numbering the rows of each hash takes a shuffle, which is saved for images and if all hashes
    // differ.
    Column copy =
        fields.stream().anyMatch(Columns::holdsImages)
                || (duplicates.groups() == duplicates.rows()
                    && data.select(hash).distinct().count() == duplicates.rows())
            ? functions.lit(1)
            : functions.row_number().over(Window.partitionBy(key).orderBy(Duplicates.KEY));
    Dataset<Row> drawn =
        data.withColumn(name, hash)
            .withColumn(
                name,
                functions.pmod(
                    key.divide(0x1p64).plus(copy.multiply(GOLDEN_RATIO)), functions.lit(1.0)));
    Split split = by(drawn, key.lt(fraction).and(eligible));
    return new Split(data, split.training.drop(name), requireNonNull(split.validation).drop(name));
  }

  /** Returns the same split of the rows for which {@code kept} is true. */
  Split filter(Column kept) {
    return new Split(
        all.filter(kept),
        training.filter(kept),
        validation == null ? null : validation.filter(kept));
  }

  private static Split by(Dataset<?> data, Column held) {
    Column known = held.eqNullSafe(true);
    return new Split(data, data.filter(functions.not(known)), data.filter(known));
  }

  /** Refuses settings that clash, and columns that are missing or of the wrong type. */
  public static void requireColumns(FitParams stage, StructType schema) {
    if (!stage.getWeightCol().isEmpty()) {
      Columns.requireNumber(schema, stage.getWeightCol());
    }
    String indicator = stage.getValidationIndicatorCol();
    if (indicator.isEmpty()) {

      return;
    }
    if (stage.getValidationFraction() > 0) {
      throw new BadInputException(
          "both validationIndicatorCol and validationFraction are set; expected one of them");
    }
    DataType type = Columns.find(schema, indicator).dataType();
    if (!type.equals(DataTypes.BooleanType)) {
      throw new BadInputException(
          "column \"%s\" has type %s; expected booleans in validationIndicatorCol"
              .formatted(indicator, type.simpleString()));
    }
  }
}
