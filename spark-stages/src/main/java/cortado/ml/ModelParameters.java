package cortado.ml;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.internal.model.Mapping;
import cortado.ml.internal.model.PredictorScoring;
import cortado.ml.internal.scoring.SqlParameters;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.runtime.data.Field;
import cortado.runtime.data.Inputs;
import cortado.runtime.format.huggingface.HuggingFaceNet;
import cortado.runtime.plan.Blueprint;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.ml.Transformer;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Lists the columns that a model reads, as the parameters of its SQL function. */
final class ModelParameters {
  private ModelParameters() {}

  static SqlParameters of(Transformer stage) {
    if (stage instanceof NeuralNetClassificationModel model) {
      return of(model.predictor());
    }
    if (stage instanceof NeuralNetRegressionModel model) {
      return of(model.predictor());
    }
    if (stage instanceof NeuralNetEmbeddingModel model) {
      return of(model.contents().fitted(), List.of(), schema -> List.of(model.getInputCol()));
    }
    if (stage instanceof NeuralNetModel model) {
      FittedNet fitted = model.contents().fitted();
      var mapping = new Mapping(model);
      Blueprint scoring = mapping.scoring(fitted.net().spec());
      List<String> inputs = Inputs.fields(scoring).stream().map(Field::name).toList();
      return of(fitted, List.of(), schema -> mapping.columns(schema, scoring.graph(), inputs));
    }
    return SqlParameters.ANY;
  }

  private static SqlParameters of(PredictorScoring predictor) {
    NeuralNetPredictorParams model = predictor.model();
    return of(predictor.fitted(), List.of(model.getCategoricalCols()), predictor::inputColumns);
  }

  /** A mask is read only from a frame that has its column, so it comes last and is optional. */
  private static SqlParameters of(
      FittedNet fitted, List<String> categories, Function<StructType, List<String>> columnsRead) {
    Function<String, StructField> field =
        name -> DataTypes.createStructField(name, typeOfNull(fitted, categories, name), true);
    List<String> required = columnsRead.apply(new StructType());
    var everyInput =
        new StructType(
            fitted.net().spec().inputNames().stream().map(field).toArray(StructField[]::new));
    Stream<String> all = Stream.concat(required.stream(), columnsRead.apply(everyInput).stream());
    return new SqlParameters(
        new StructType(all.distinct().map(field).toArray(StructField[]::new)), required.size());
  }

  private static DataType typeOfNull(FittedNet fitted, List<String> categories, String column) {
    if (fitted.encoding().hasTable()) {
      return DataTypes.NullType;
    }
    if (fitted.net().spec() instanceof HuggingFaceNet spec) {
      return spec.readsImages() ? DataTypes.BinaryType : DataTypes.StringType;
    }
    return categories.contains(column) ? DataTypes.StringType : SparkInternals.VECTOR;
  }
}
