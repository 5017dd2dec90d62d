package cortado.ml;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.Columns;
import cortado.ml.internal.scoring.SqlFunction;
import cortado.ml.internal.scoring.SqlParameters;
import cortado.runtime.BadInputException;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.shared.HasPredictionCol;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Registers models as SQL functions that run in batches, as in {@code SELECT embed(text)}. */
public final class SqlFunctions {
  private SqlFunctions() {}

  /**
   * Registers a temporary function in the session, or replaces one. It keeps the model's Params as
   * they are now.
   *
   * <p>The arguments are the model's input columns: in order, as {@code name => value}, or as the
   * fields of one struct. A pipeline's arguments go by their own names. Vectors come back as
   * arrays.
   *
   * @param model one of Cortado's, or a pipeline whose stages only add columns
   * @param outputCols which of {@code transform}'s columns to return; several give a struct. The
   *     default is the predicted label, or else the prediction, or else all that the last stage
   *     adds.
   */
  public static void register(
      SparkSession spark, String name, Transformer model, String... outputCols) {
    List<Transformer> stages = stages(model).map(SqlFunctions::keepingRows).toList();
    if (stages.isEmpty()) {
      throw new BadInputException("the pipeline has no stages; expected at least one");
    }
    List<String> outputs = List.of(outputCols);
    SqlFunction.register(
        spark,
        name,
        stages.size() == 1 ? ModelParameters.of(stages.get(0)) : SqlParameters.ANY,
        arguments -> result(arguments, stages, outputs));
  }

  private static Stream<Transformer> stages(Transformer model) {
    return model instanceof PipelineModel pipeline
        ? Stream.of(pipeline.stages()).flatMap(SqlFunctions::stages)
        : Stream.of(model);
  }

  /** A function cannot skip a row, so it gives null. */
  private static Transformer keepingRows(Transformer stage) {
    Transformer copy = stage.copy(ParamMap.empty());
    if (copy instanceof NetModel<?> model && model.getHandleInvalid().equals("skip")) {
      model.setHandleInvalid("keep");
    }
    return copy;
  }

  private static Dataset<Row> result(
      Dataset<Row> arguments, List<Transformer> stages, List<String> outputs) {
    Dataset<Row> before = arguments;
    Dataset<Row> after = arguments;
    for (Transformer stage : stages) {
      before = after;
      after = stage.transform(before);
    }
    Transformer last = stages.get(stages.size() - 1);
    StructType schema = after.schema();
    Column[] columns =
        (outputs.isEmpty() ? defaultOutputs(last, before.schema(), schema) : outputs)
            .stream()
                .map(name -> Columns.find(schema, name))
                .map(field -> inSqlTypes(field, stages).as(field.name()))
                .toArray(Column[]::new);
    return after.select(columns.length == 1 ? columns[0] : functions.struct(columns));
  }

  private static List<String> defaultOutputs(
      Transformer last, StructType before, StructType after) {
    List<String> added =
        Stream.of(after.fieldNames()).filter(name -> !Columns.exists(before, name)).toList();
    if (last instanceof NeuralNetClassificationModel classifier
        && added.contains(classifier.getPredictedLabelCol())) {
      return List.of(classifier.getPredictedLabelCol());
    }
    if (last instanceof HasPredictionCol model && added.contains(model.getPredictionCol())) {
      return List.of(model.getPredictionCol());
    }
    if (added.isEmpty()) {
      throw new BadInputException("the last stage adds no column; expected a name in outputCols");
    }
    return added;
  }

  /** SQL cannot look into a Vector. Embeddings are floats, and would only grow as doubles. */
  private static Column inSqlTypes(StructField field, List<Transformer> stages) {
    Column column = Columns.named(field.name());
    if (!field.dataType().equals(SparkInternals.VECTOR)) {
      return column;
    }
    UDF1<Vector, double @Nullable []> values = vector -> vector == null ? null : vector.toArray();
    Column doubles = functions.udf(values, arrayOf(DataTypes.DoubleType)).apply(column);
    boolean embedding =
        stages.stream()
            .anyMatch(
                stage ->
                    stage instanceof NeuralNetEmbeddingModel embedder
                        && embedder.getOutputCol().equals(field.name()));
    return embedding ? doubles.cast(arrayOf(DataTypes.FloatType)) : doubles;
  }

  private static DataType arrayOf(DataType element) {
    return DataTypes.createArrayType(element, false);
  }
}
