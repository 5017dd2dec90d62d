package cortado.ml.internal.input;

import java.util.List;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/**
 * The classes of a label column that holds text or booleans. They travel in the column's metadata,
 * so whatever reads the label from a schema gets a class's index.
 */
public final class ClassNames {
  /** The most classes that a net is sized for. */
  public static final int MAX_CLASSES = 100_000;

  private static final String KEY = "cortado_classes";

  private ClassNames() {}

  /** Whether a column's values name their classes. */
  public static boolean areIn(StructField label) {
    return label.dataType() instanceof StringType || label.dataType() instanceof BooleanType;
  }

  /** Returns the column with these classes. */
  public static StructField declared(StructField label, List<String> names) {
    Metadata classes =
        new MetadataBuilder().putStringArray(KEY, names.toArray(String[]::new)).build();
    return new StructField(label.name(), label.dataType(), true, classes);
  }

  /** Returns the classes that were {@link #declared}, or none. */
  public static List<String> of(StructField label) {
    return label.metadata().contains(KEY)
        ? List.of(label.metadata().getStringArray(KEY))
        : List.of();
  }

  /**
   * Returns a label as a double: its class's index if it has classes, and null if it is none of
   * them.
   */
  public static Column number(StructField label) {
    if (of(label).isEmpty()) {
      return Columns.named(label.name()).cast(DataTypes.DoubleType);
    }
    var classes = new Vocabulary(of(label));
    UDF1<@Nullable String, @Nullable Double> index =
        text -> text == null || classes.numberOf(text) == 0 ? null : classes.numberOf(text) - 1.0;
    return functions.udf(index, DataTypes.DoubleType).apply(text(label.name()));
  }

  /** Returns a label as the text that names its class. */
  public static Column text(String label) {
    return Columns.named(label).cast(DataTypes.StringType);
  }
}
