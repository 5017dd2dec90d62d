package cortado.ml.internal.model;

import cortado.ml.internal.input.Centring;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.SingleRow;
import cortado.ml.internal.metrics.Decision;
import cortado.ml.internal.scoring.ScoreFunction;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.runtime.BadInputException;
import cortado.runtime.data.Field;
import cortado.runtime.data.Inputs;
import cortado.runtime.exec.ScoringTask;
import cortado.runtime.format.huggingface.HuggingFaceNet;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.Function;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** Scores one row on this JVM, without a DataFrame, for a model's {@code predict}. */
public final class RowPrediction {
  private final PredictorScoring predictor;
  private final NeuralNetPredictorParams model;
  private final FittedNet fitted;

  private RowPrediction(PredictorScoring predictor) {
    this.predictor = predictor;
    model = predictor.model();
    fitted = predictor.fitted();
  }

  /** Takes a Vector, a Row of {@code featuresCols}, or a base model's text or image file. */
  public static double[] scores(PredictorScoring predictor, Serializable given) {
    var prediction = new RowPrediction(predictor);
    if (predictor.fitted().net().spec() instanceof HuggingFaceNet spec) {
      return prediction.ofCell(spec, given);
    }
    if (given instanceof Vector features) {
      return prediction.ofVector(features);
    }
    if (given instanceof Row row) {
      return prediction.ofRow(row);
    }
    throw new BadInputException(
        "predict got a "
            + given.getClass().getName()
            + "; expected an org.apache.spark.ml.linalg.Vector or a Row");
  }

  private double[] ofCell(HuggingFaceNet spec, Serializable cell) {
    if (!model.getTextPairCol().isEmpty()) {
      throw new BadInputException("this model reads pairs of texts; expected transform");
    }
    if (!(spec.readsImages() ? cell instanceof byte[] : cell instanceof String)) {
      throw new BadInputException(
          "predict got a %s; expected %s for %s"
              .formatted(
                  cell.getClass().getName(),
                  spec.readsImages() ? "the bytes of an image file" : "a String",
                  spec.origin()));
    }
    StructType schema =
        new StructType()
            .add(
                model.getFeaturesCol(),
                spec.readsImages() ? DataTypes.BinaryType : DataTypes.StringType);
    return score(predictor.readers(schema, column -> null), schema, RowFactory.create(cell));
  }

  private double[] ofRow(Row raw) {
    if (!fitted.encoding().hasTable()) {
      throw new BadInputException(
          "this model was not fitted on featuresCols; expected a Vector, or transform");
    }
    var single = SingleRow.of(raw, fitted.encoding().tableEncoding());
    StructType schema = single.schema();
    List<ColumnReader> readers =
        fitted
            .scoring()
            .rowReaders(schema, predictor.task(), () -> predictor.readers(schema, column -> null));
    return score(readers, schema, single.row());
  }

  private double[] ofVector(Vector features) {
    if (fitted.encoding().hasTable()) {
      throw new BadInputException(
          "this model reads featuresCols, which a Vector does not hold; expected a Row");
    }
    if (!fitted.encoding().categories().isEmpty()) {
      throw new BadInputException(
          "this model also reads the columns "
              + Arrays.toString(model.getCategoricalCols())
              + ", which a Vector does not hold; expected transform");
    }
    ScoringTask task = predictor.task();
    Function<Field, OptionalInt> filling =
        field -> Inputs.filling(task.blueprint().graph(), field.name());
    List<Field> inputs =
        task.fields().stream().filter(field -> filling.apply(field).isEmpty()).toList();
    if (inputs.size() > 1) {
      throw new BadInputException(
          "this model reads the inputs %s, which one Vector does not hold; expected transform"
              .formatted(inputs.stream().map(Field::name).toList()));
    }
    Field input = inputs.get(0);
    String column = model.getFeaturesCol();
    StructType schema = new StructType().add(column, SQLDataTypes.VectorType());
    Centring centring = fitted.encoding().features();
    Inputs.Classes indices =
        centring.sparseWidth() == 0 ? null : Inputs.classes(task.blueprint(), input.name());
    List<ColumnReader> readers =
        task.fields().stream()
            .map(
                field ->
                    field.equals(input)
                        ? ColumnReader.of(schema, column, field, indices, centring)
                        : ColumnReader.ofConstant(
                            schema, column, input, field, filling.apply(field).orElseThrow()))
            .toList();
    return score(readers, schema, RowFactory.create(features));
  }

  private double[] score(List<ColumnReader> readers, StructType schema, Row row) {
    Vector scores =
        ScoreFunction.scoreHere(predictor.task(), readers, schema, row, model.getDevice());
    if (scores == null) {
      throw new BadInputException("a Filter layer drops this row, so it has no prediction");
    }
    return Decision.finite(scores.toArray());
  }
}
