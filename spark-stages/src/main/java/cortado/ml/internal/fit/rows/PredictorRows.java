package cortado.ml.internal.fit.rows;

import cortado.ml.internal.input.Centring;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.Columns;
import cortado.ml.internal.input.TableReader;
import cortado.ml.internal.input.statistics.Survey;
import cortado.ml.internal.input.statistics.TableSurvey;
import cortado.ml.internal.input.statistics.Vocabularies;
import cortado.ml.internal.model.Labels;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.ml.tables.TableEncoder;
import cortado.runtime.data.Field;
import cortado.runtime.data.Inputs;
import cortado.runtime.data.TableEncoding;
import cortado.runtime.graph.NetSpec;
import cortado.runtime.graph.Phase;
import cortado.runtime.model.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** A classifier's or a regressor's rows: their split, and the statistics of the training side. */
public final class PredictorRows {
  private static final String VERSION_1_NOTE =
      "Took the earlier release's default net and schedule, because checkpointDir has a checkpoint"
          + " of that net. A fit with another folder gets the current ones.";

  private final NeuralNetPredictorParams stage;
  private final String features;
  private final Target target;
  private final @Nullable NetSpec own;
  private final StructType schema;
  private final boolean mayBeSparse;
  private final List<String> notes = new ArrayList<>();
  private Split split;
  private Column kept = functions.lit(true);
  private boolean heldByDefault;
  private boolean aggregated;
  private @Nullable Survey survey;
  private @Nullable TableSurvey surveyed;

  /**
   * Splits the rows.
   *
   * @param features {@code featuresCol}, or empty if the net does not read it
   * @param version1 whether they are for a {@code Version1Net}, which holds none out by itself
   */
  public PredictorRows(
      NeuralNetPredictorParams stage,
      long seed,
      FitRows table,
      String features,
      Target target,
      @Nullable NetSpec own,
      boolean mayBeSparse,
      boolean version1) {
    this.mayBeSparse = mayBeSparse && !version1;
    this.own = own;
    this.features = features;
    this.stage = stage;
    this.target = target;
    schema = table.data().schema();
    split = Split.of(stage, seed, table, version1);
    if (version1) {
      notes.add(VERSION_1_NOTE);
    }
    if (own != null || version1) {
      return;
    }
    boolean counts =
        !stage.getWeightCol().isEmpty()
            && (stage.getCategoricalCols().length > 0 || stage.getFeaturesCols().length > 0);
    if (DefaultSplit.isAllowed(stage) || counts) {
      var defaults = new DefaultSplit(stage, seed, table, target);
      aggregated = defaults.isAggregated();
      if (DefaultSplit.isAllowed(stage)) {
        defaults.draw().ifPresent(drawn -> holdOut(drawn, defaults));
      }
    }
  }

  public StructType schema() {
    return schema;
  }

  /**
   * Returns the encoding of {@code featuresCols} for a net that is still to be sized, if there are
   * any.
   */
  public @Nullable TableSurvey table() {
    if (surveyed == null && own == null && stage.getFeaturesCols().length > 0) {
      surveyed =
          TableSurvey.of(
              split.training(),
              List.of(stage.getFeaturesCols()),
              List.of(stage.getCategoricalCols()),
              label(),
              count());
    }
    return surveyed;
  }

  public Split split() {
    return split;
  }

  /** Returns the rows that the user gave for training, of which some may be held out by default. */
  public Dataset<?> givenForTraining() {
    return heldByDefault ? split.all() : split.training();
  }

  /** Returns a column that is false for the rows that neither side has. */
  public Column kept() {
    return kept;
  }

  /** Returns what was decided about the rows. */
  public List<String> notes() {
    return surveyed == null
        ? notes
        : Stream.concat(notes.stream(), surveyed.notes().stream()).toList();
  }

  /** Returns how many of the first features may be NaN, which the model has to fill. */
  public int unfilled() {
    TableSurvey table = table();
    return table == null
        ? TableEncoder.unfilledValues(schema, features)
        : table.table().width(TableEncoding.NUMBERS);
  }

  public boolean hasImages() {
    return !features.isEmpty() && Columns.holdsImages(Columns.find(schema, features));
  }

  /** Returns the survey for a net that is still to be sized. */
  public Survey survey() {
    if (survey == null) {
      survey = survey(labelRange());
    }
    return survey;
  }

  /** Returns the labels that such a net may take, or null for any numbers. */
  public Inputs.@Nullable Classes labelRange() {
    return target instanceof Target.Numbers
        ? null
        : target instanceof Target.Tags
            ? new Inputs.Classes(2, false, null)
            : new Inputs.Classes(ColumnReader.MAX_LABELS, true, null);
  }

  /** Surveys the rows whose labels are in a range, or are any numbers. */
  public Survey survey(Inputs.@Nullable Classes classes) {
    // A survey keeps only the rows whose features have the commonest width.
    boolean anyWidth = hasImages() || (own != null && Inputs.areRagged(own.graph(Phase.TRAIN)));
    TableSurvey table = table();
    ColumnReader encoded =
        table == null || unfilled() == 0
            ? null
            : TableReader.of(
                schema,
                table.table(),
                new Field(TableEncoding.NUMBERS, unfilled()),
                Centring.NONE,
                column -> null);
    return Survey.of(
        split.training(),
        new Survey.Subject(
            schema,
            anyWidth ? "" : features,
            encoded,
            unfilled(),
            mayBeSparse,
            stage.getLabelCol(),
            stage.getWeightCol(),
            classes));
  }

  /** Leaves the {@link TargetOutliers} out of both sides. */
  public void dropOutliers() {
    Optional<TargetOutliers> found =
        TargetOutliers.find(split.all(), stage.getLabelCol(), survey());
    if (found.isPresent()) {
      kept = found.get().kept();
      split = split.filter(kept);
      forget();
      notes.add(
          "Left out as outliers: %d of the targets in column \"%s\", which lie about %s or more from the median, far beyond all others. With standardization=false they are kept."
              .formatted(
                  found.get().count(),
                  stage.getLabelCol(),
                  String.format(Locale.ROOT, "%.3g", found.get().nearest())));
    }
  }

  /** Returns the values of each categorical column that get an embedding of their own. */
  public List<List<String>> vocabularies() {
    if (table() != null) {
      return List.of();
    }
    List<String> columns = List.of(stage.getCategoricalCols());
    Column count = count();
    List<List<String>> frequent = Vocabularies.of(split.training(), columns, label(), count);
    if (stage.getFeaturesCol().isEmpty() && frequent.stream().allMatch(List::isEmpty)) {
      return Vocabularies.of(split.training(), columns, null, count);
    }
    for (int i = 0; i < columns.size(); i++) {
      if (frequent.get(i).isEmpty()) {
        notes.add(Vocabularies.noEffect(columns.get(i)));
      }
    }
    return frequent;
  }

  /** Returns how many times a row counts towards a value's embedding. */
  private Column count() {
    Column count = functions.lit(1);
    if (!stage.getWeightCol().isEmpty()) {
      Column weight = Columns.named(Columns.find(schema, stage.getWeightCol()).name());
      count = functions.when(weight.equalTo(functions.rint(weight)), weight).otherwise(1);
    }
    return count;
  }

  private @Nullable Column label() {
    return aggregated ? null : Labels.asOneNumber(schema, stage.getLabelCol());
  }

  /** Drops the statistics of a training side that has changed. */
  private void forget() {
    survey = null;
    surveyed = null;
  }

  private void holdOut(Split drawn, DefaultSplit defaults) {
    Split whole = split;
    split = drawn;
    heldByDefault = defaults.isSound(survey());
    if (!heldByDefault) {
      split = whole;
      forget();
    }
  }
}
