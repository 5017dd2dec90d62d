package cortado.ml.tables;

import cortado.ml.internal.input.Columns;
import cortado.ml.param.StageReader;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.DefaultParamsWritable;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** Gives a predicted class back as the label that the table had. */
public final class LabelDecoder extends Transformer implements DefaultParamsWritable {
  /** The model's {@code predictionCol}. */
  public static final String CLASS = TableEncoder.PREFIX + "class";

  /** Its {@code predictedLabelCol}, which only a model that was fitted on names adds. */
  public static final String NAME = TableEncoder.PREFIX + "className";

  private static final long serialVersionUID = 1;

  private final String uid;

  public LabelDecoder() {
    this(Identifiable.randomUID("labelDecoder"));
  }

  public LabelDecoder(String uid) {
    this.uid = uid;
  }

  public static MLReader<LabelDecoder> read() {
    return new StageReader<>(LabelDecoder.class);
  }

  @Override
  public String uid() {
    return uid;
  }

  public Param<LabelRules> labelRules() {
    return new RulesParam<>(uid, "labelRules", "the label of each class", LabelRules.class);
  }

  public Param<String> predictionCol() {
    return new Param<>(uid, "predictionCol", "the column to add");
  }

  @Override
  public StructType transformSchema(StructType schema) {
    Columns.find(schema, CLASS);
    TableEncoder.requireFree(schema, getOrDefault(predictionCol()));
    return schema.add(getOrDefault(predictionCol()), getOrDefault(labelRules()).type());
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    transformSchema(data.schema());
    LabelRules rules = getOrDefault(labelRules());
    Column index = functions.col(CLASS).cast(DataTypes.IntegerType);
    Column label =
        Columns.exists(data.schema(), NAME)
            ? functions.col(NAME)
            : rules.classes().isEmpty()
                ? index
                : functions.get(functions.lit(rules.classes().toArray(String[]::new)), index);
    return data.withColumn(getOrDefault(predictionCol()), label.cast(rules.type()));
  }

  @Override
  public LabelDecoder copy(ParamMap extra) {
    return defaultCopy(extra);
  }
}
