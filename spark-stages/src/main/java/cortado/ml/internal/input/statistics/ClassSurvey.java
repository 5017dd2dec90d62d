package cortado.ml.internal.input.statistics;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.ClassNames;
import cortado.runtime.BadInputException;
import java.io.Serializable;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.StructField;

/** Finds the {@link ClassNames} of a label column. */
public final class ClassSurvey implements Serializable {
  private static final long serialVersionUID = 1;

  /** It stops growing once there are too many. */
  private final Set<String> names = new HashSet<>();

  private ClassSurvey() {}

  /** Returns the classes that were declared, or else the different labels, sorted. */
  public static List<String> names(Dataset<?> data, StructField label) {
    if (!ClassNames.of(label).isEmpty()) {
      return ClassNames.of(label);
    }
    if (label.dataType() instanceof BooleanType) {
      return List.of("false", "true");
    }
    ClassSurvey survey =
        new Collecting()
            .over(
                SparkInternals.rows(data.select(ClassNames.text(label.name()))), ClassSurvey.class);
    List<String> names = survey.names.stream().sorted().toList();
    if (names.size() < 2 || names.size() > ClassNames.MAX_CLASSES) {
      throw new BadInputException(
          "column \"%s\" has %s; expected from 2 to %d different labels"
              .formatted(
                  label.name(),
                  names.isEmpty()
                      ? "no label"
                      : names.size() == 1
                          ? "only the label \"" + names.get(0) + "\""
                          : "too many labels",
                  ClassNames.MAX_CLASSES));
    }
    return names;
  }

  private void add(String name) {
    if (names.size() <= ClassNames.MAX_CLASSES) {
      names.add(name);
    }
  }

  private record Collecting() implements RowFold<ClassSurvey> {
    @Override
    public ClassSurvey ofPartition(Iterator<InternalRow> rows) {
      var survey = new ClassSurvey();
      while (rows.hasNext()) {
        InternalRow row = rows.next();
        if (!row.isNullAt(0)) {
          survey.add(row.getString(0));
        }
      }
      return survey;
    }

    @Override
    public ClassSurvey merge(ClassSurvey first, ClassSurvey second) {
      second.names.forEach(first::add);
      return first;
    }
  }
}
