package cortado.ml.internal.fit;

import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.ml.internal.fit.rows.Split;
import cortado.ml.internal.input.Columns;
import cortado.ml.internal.input.RawColumns;
import cortado.ml.internal.model.BaseModelColumns;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.internal.model.OutputColumns;
import cortado.ml.internal.model.PredictorColumns;
import cortado.ml.param.BlobColumns;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.runtime.BadInputException;
import cortado.runtime.model.PredictorNet;
import cortado.runtime.model.Target;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** What a classifier or a regressor knows of its columns before a fit. */
public final class PredictorSchema {
  private PredictorSchema() {}

  /** The net's files are read only if {@code featuresCol} alone may not be what feeds it. */
  public static void requireInputs(
      NeuralNetPredictorParams stage,
      StructType schema,
      Target target,
      @Nullable FittedNet initial) {
    if (BaseModelSource.isUsed(stage, initial)) {
      new BaseModelColumns(stage, stage.getFeaturesCol(), stage.getTextPairCol(), false)
          .require(schema);
      Split.requireColumns(stage, schema);
      return;
    }
    boolean mapped = !BlobColumns.pairs(stage, stage.inputBlobs(), stage.inputCols()).isEmpty();
    if (initial != null) {
      PredictorColumns.requireSameTable(stage, initial.encoding());
    }
    if (initial != null && initial.encoding().hasTable()) {
      RawColumns.require(schema, initial.encoding().tableEncoding());
      Split.requireColumns(stage, schema);
      return;
    }
    if (stage.getFeaturesCols().length > 0) {
      var files = new FitSettings(stage, HadoopStorage.active(), null);
      if (mapped || files.hasNet() || !files.weightFiles().isEmpty()) {
        throw new BadInputException(
            "featuresCols is set beside a net, a weights file or inputBlobs; expected featuresCol"
                + " for a net of your own, or setInitialModel to go on from a model");
      }
      PredictorColumns.requireTable(stage, schema);
      Split.requireColumns(stage, schema);
      return;
    }
    FitSettings settings =
        mapped || !Columns.exists(schema, stage.getFeaturesCol())
            ? new FitSettings(stage, HadoopStorage.active(), initial)
            : null;
    if (settings != null && settings.hasNet()) {
      List<String> categories = initial == null ? List.of() : initial.encoding().inputs();
      var net = new PredictorNet(settings.spec(), stage.getOutputBlob(), target, categories);
      new PredictorColumns(stage, net).require(schema);
    } else if (mapped) {
      throw new BadInputException(
          "inputBlobs is set without a net; expected featuresCol for the default net");
    } else {
      PredictorColumns.requireFeatures(stage, schema);
    }
    Split.requireColumns(stage, schema);
  }

  /**
   * Appends the columns of {@code outputBlobs} and of the contributions, whose sizes the model will
   * add.
   */
  public static StructType withBlobColumns(NeuralNetPredictorParams stage, StructType schema) {
    return OutputColumns.adding(
        schema,
        Stream.concat(
                BlobColumns.pairs(stage, stage.outputBlobs(), stage.outputCols()).values().stream(),
                Stream.of(stage.getContribPredictionCol()))
            .map(name -> DataTypes.createStructField(name, SQLDataTypes.VectorType(), true))
            .toList());
  }
}
