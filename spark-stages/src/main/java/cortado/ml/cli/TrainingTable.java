package cortado.ml.cli;

import cortado.ml.cli.data.DataOptions;
import cortado.ml.tables.FeatureChoice;
import cortado.ml.tables.FeatureRules;
import cortado.ml.tables.LabelRules;
import cortado.ml.tables.Notation;
import cortado.ml.tables.TableEncoder;
import cortado.ml.tables.TableProfile;
import cortado.ml.tables.TableProfile.Role;
import cortado.runtime.BadInputException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructField;

/** Decides, from one pass over the rows, how {@code train} reads a table. */
record TrainingTable(DataOptions data, ColumnOptions columns, Consumer<String> say) {
  /**
   * Returns the stage that parses the rows, and refuses labels that it cannot read.
   *
   * @param earlier that of the model to go on from. It keeps its rules for the features, and for
   *     the label unless the model gets a new head.
   */
  TableEncoder encoder(
      Dataset<Row> rows,
      FeatureChoice.Start start,
      Optional<TableEncoder> earlier,
      boolean newHead) {
    StructField labels = data.column(rows, "--label", columns.label);
    FeatureChoice features = columns.features(data, rows, labels, start);
    Optional<TrainedColumns> trained = earlier.map(TrainedColumns::new);
    Boolean amounts = columns.amounts(data);
    BaseModelInputs inputs =
        start == FeatureChoice.Start.BASE_MODEL && earlier.isEmpty()
            ? BaseModelInputs.of(features)
            : null;
    Map<String, Role> roles =
        inputs != null
            ? new LinkedHashMap<>()
            : trained.map(TrainedColumns::features).orElseGet(features::roles);
    roles.put(
        labels.name(),
        trained
            .filter(unused -> !newHead)
            .map(TrainedColumns::label)
            .orElse(Boolean.FALSE.equals(amounts) ? Role.TEXT : Role.ANY));
    if (!columns.weight.isEmpty()) {
      roles.put(columns.weight, Role.VALUE);
    }
    TableProfile table =
        data.profile(
            rows,
            roles,
            Boolean.TRUE.equals(amounts) ? "" : labels.name(),
            trained.map(TrainedColumns::notation).orElse(Notation.UNKNOWN));
    if (table.rows() == 0) {
      throw new BadInputException(data.name() + " has no rows; expected some to train on");
    }
    FeatureRules featureRules =
        earlier
            .map(stage -> stage.getOrDefault(stage.featureRules()))
            .orElseGet(
                () ->
                    inputs != null
                        ? FeatureRules.ofDirect(inputs.column())
                        : features.rules(table, say));
    boolean numbered = start == FeatureChoice.Start.NET && !newHead;
    LabelRules labelRules =
        earlier
            .filter(unused -> !newHead)
            .map(stage -> stage.getOrDefault(stage.labelRules()))
            .orElseGet(
                () -> LabelRules.infer(table, labels, amounts, numbered, data.isLenient(), say));
    if (!data.isLenient()) {
      labelRules.requireReadable(table, labels);
    }
    var encoder = new TableEncoder();
    encoder
        .set(encoder.featureRules(), featureRules)
        .set(encoder.labelRules(), labelRules)
        .set(encoder.labelCol(), labels.name())
        .set(encoder.weightCol(), columns.weight)
        .set(
            encoder.textPairCol(),
            inputs != null
                ? inputs.pair()
                : earlier.map(stage -> stage.getOrDefault(stage.textPairCol())).orElse(""))
        .set(encoder.notation(), table.notation())
        .set(encoder.locale(), data.locale())
        .set(encoder.lenient(), data.isLenient());
    return encoder;
  }
}
