package cortado.ml.cli;

import cortado.ml.cli.data.DataOptions;
import cortado.ml.cli.data.ImageFolder;
import cortado.ml.tables.FeatureChoice;
import cortado.runtime.BadInputException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags of {@code train} that say what a table's columns are for. */
final class ColumnOptions {
  enum Task {
    CLASSIFY,
    REGRESS
  }

  @Option(
      names = "--label",
      paramLabel = "COL",
      description = "The column to predict; label by default.")
  String label = "label";

  @Option(
      names = "--task",
      paramLabel = "T",
      description = "classify or regress; by default the labels decide.")
  @Nullable Task task;

  @Option(
      names = "--feature",
      paramLabel = "COL",
      description = "A column to learn from; by default all but the label and ids.")
  List<String> features = new ArrayList<>();

  @Option(names = "--ignore", paramLabel = "COL", description = "A column not to learn from.")
  List<String> ignored = new ArrayList<>();

  @Option(
      names = "--categorical",
      paramLabel = "COL",
      description = "A column whose numbers are categories, such as postcodes.")
  List<String> categorical = new ArrayList<>();

  @Option(
      names = "--weight",
      paramLabel = "COL",
      description = "A column that says how many times each row counts.")
  String weight = "";

  /** Refuses the flags that would change the rules of the saved model in {@code weights}. */
  void requireNoOtherRules(String weights, boolean newHead) {
    String flags =
        Stream.of(
                features.isEmpty() ? "" : "--feature",
                ignored.isEmpty() ? "" : "--ignore",
                categorical.isEmpty() ? "" : "--categorical",
                task == null || newHead ? "" : "--task")
            .filter(flag -> !flag.isEmpty())
            .collect(Collectors.joining(", "));
    if (!flags.isEmpty()) {
      throw new BadInputException(
          "--weights %s keeps its own rules for the columns, which %s cannot change; expected one or the other"
              .formatted(weights, flags));
    }
  }

  /** Returns whether the label is a number to predict, or null to let the labels decide. */
  @Nullable Boolean amounts(DataOptions data) {
    return (task == null && !data.isImageFolder()) ? null : Boolean.valueOf(task == Task.REGRESS);
  }

  FeatureChoice features(
      DataOptions data, Dataset<Row> rows, StructField labels, FeatureChoice.Start start) {
    BiFunction<String, List<String>, List<StructField>> columns =
        (flag, given) -> given.stream().map(name -> data.column(rows, flag, name)).toList();
    Set<StructField> left = new HashSet<>(columns.apply("--ignore", ignored));
    left.add(labels);
    if (data.isImageFolder()) {
      left.add(rows.schema().apply(ImageFolder.PATH));
    }
    left.addAll(columns.apply("--weight", weight.isEmpty() ? List.of() : List.of(weight)));
    List<StructField> categories = columns.apply("--categorical", categorical);
    Stream<StructField> named =
        features.isEmpty()
            ? Stream.of(rows.schema().fields())
            : Stream.concat(columns.apply("--feature", features).stream(), categories.stream());
    return new FeatureChoice(
        named.filter(field -> !left.contains(field)).distinct().toList(),
        !features.isEmpty(),
        categories.stream().map(StructField::name).collect(Collectors.toSet()),
        start,
        data.isLenient());
  }
}
