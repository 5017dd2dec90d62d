package cortado.ml;

import cortado.runtime.spec.BadInputException;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.Function;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** The three columns that a classifier adds. One whose name is empty is left out. */
record ClassifierColumns(String raw, String probability, String prediction) {
  StructType addedTo(StructType schema, OptionalInt classes) {
    return Stages.adding(schema, fields(classes));
  }

  /** {@code scores} holds one Vector for each row, or null; a single score is a logit. */
  Dataset<Row> addedTo(
      Dataset<?> data, Column scores, int scoresPerRow, double @Nullable [] thresholds) {
    boolean logit = scoresPerRow == 1;
    List<Column> values =
        List.of(
            logit
                ? nullSafe(SQLDataTypes.VectorType(), ClassifierColumns::twoSided).apply(scores)
                : scores,
            nullSafe(SQLDataTypes.VectorType(), z -> probabilities(logit ? twoSided(z) : z, logit))
                .apply(scores),
            nullSafe(DataTypes.DoubleType, z -> predict(logit ? twoSided(z) : z, logit, thresholds))
                .apply(scores));
    return Stages.adding(data, fields(OptionalInt.of(Math.max(scoresPerRow, 2))), values::get);
  }

  static void requireThresholds(double[] thresholds, int classes) {
    if (thresholds.length != classes) {
      throw new BadInputException(
          "thresholds has "
              + thresholds.length
              + " values; expected one for each of the "
              + classes
              + " classes");
    }
  }

  /** Finite features can still overflow inside the net. */
  static Vector finite(Vector scores) {
    if (!Arrays.stream(scores.toArray()).allMatch(Double::isFinite)) {
      throw new BadInputException(
          "the net gives a row the scores "
              + scores
              + "; expected finite numbers. Scale the features");
    }
    return scores;
  }

  static Vector twoSided(Vector logit) {
    return Vectors.dense(-logit.apply(0), logit.apply(0));
  }

  /** The sigmoid of z is the softmax of half of [-z, z]. */
  static Vector probabilities(Vector raw, boolean logit) {
    double max = raw.apply(raw.argmax());
    double[] values = new double[raw.size()];
    Arrays.setAll(values, i -> Math.exp((raw.apply(i) - max) * (logit ? 0.5 : 1)));
    double sum = Arrays.stream(values).sum();
    Arrays.setAll(values, i -> values[i] / sum);
    return Vectors.dense(values);
  }

  /** As in MLlib, thresholds pick the class with the largest probability over threshold. */
  private static double predict(Vector raw, boolean logit, double @Nullable [] thresholds) {
    if (thresholds == null) {
      return raw.argmax();
    }
    double[] scaled = probabilities(raw, logit).toArray();
    Arrays.setAll(scaled, i -> scaled[i] == 0 ? 0 : scaled[i] / thresholds[i]);
    return Vectors.dense(scaled).argmax();
  }

  private List<StructField> fields(OptionalInt classes) {
    Function<String, Metadata> group =
        name ->
            classes.isEmpty() || name.isEmpty()
                ? Metadata.empty()
                : new AttributeGroup(name, classes.getAsInt()).toMetadata();
    Metadata nominal =
        classes.isEmpty()
            ? Metadata.empty()
            : NominalAttribute.defaultAttr().withNumValues(classes.getAsInt()).toMetadata();
    return List.of(
        new StructField(raw, SQLDataTypes.VectorType(), true, group.apply(raw)),
        new StructField(probability, SQLDataTypes.VectorType(), true, group.apply(probability)),
        new StructField(prediction, DataTypes.DoubleType, true, nominal));
  }

  private static org.apache.spark.sql.expressions.UserDefinedFunction nullSafe(
      DataType type, UDF1<Vector, Object> function) {
    return functions.udf(
        (UDF1<Vector, @Nullable Object>)
            scores -> scores == null ? null : function.call(finite(scores)),
        type);
  }
}
