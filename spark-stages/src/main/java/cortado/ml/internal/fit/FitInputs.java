package cortado.ml.internal.fit;

import cortado.ml.internal.distributed.Fit;
import cortado.ml.internal.distributed.journal.Validation;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.Columns;
import cortado.ml.internal.input.shuffle.InputRows;
import cortado.ml.param.NeuralNetParams;
import cortado.runtime.BadInputException;
import cortado.runtime.data.Field;
import cortado.runtime.data.Inputs;
import cortado.runtime.data.RaggedInputs;
import cortado.runtime.exec.ValidationTask;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.FitEdits;
import cortado.runtime.plan.Blueprint;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.StructType;

/** Adds row weights and augmentation to a plan's phases, and finds the readers that feed them. */
record FitInputs(NeuralNetParams stage, StructType schema, FitPlan plan) {
  Blueprint training() {
    Blueprint plain = plan.training().blueprint();
    if (stage.getRandomCrop() == 0 && !stage.getRandomMirror()) {
      return weighted(plain);
    }
    // An image is read with pixels to spare around its crop. Numbers have none.
    Map<String, Integer> margins = new HashMap<>();
    for (Field field : Inputs.fields(plain)) {
      if (Inputs.hasPixels(plain, field.name())) {
        margins.put(
            field.name(),
            plan.training().reader().apply(plain, field).readsImages() ? stage.getRandomCrop() : 0);
      }
    }
    if (margins.isEmpty()) {
      throw new BadInputException(
          "randomCrop or randomMirror is set, but no input of the net has channels, height and"
              + " width; expected images");
    }
    return weighted(
        FitEdits.augmented(plain, margins, stage.getRandomCrop(), stage.getRandomMirror()));
  }

  InputRows rows(Dataset<?> data, Blueprint blueprint, List<ColumnReader> readers) {
    var ragged = new RaggedInputs(blueprint);
    if (ragged.needsGroups() && !ragged.pads()) {
      blueprint.requireSplittableByLength();
    }
    return new InputRows(data, readers, ragged, !stage.getHandleInvalid().equals("error"));
  }

  /**
   * The loss is weighted as in training. The other metrics take only {@code weightCol}, as an
   * evaluator would.
   *
   * @param start the net as the fit begins
   */
  Fit.Held held(Dataset<?> data, Blueprint training, TrainedNet start) {
    FitPlan.Phase phase = plan.validation().get();
    var task = ValidationTask.of(weighted(phase.blueprint()), training, start);
    List<ColumnReader> readers = new ArrayList<>(readers(phase, task.blueprint()));
    FitPlan.Labelling labelling = plan.labelling();
    if (labelling != null) {
      readers.add(
          ColumnReader.of(
              schema,
              labelling.column(),
              labelling.net().labelField(),
              labelling.net().classes(),
              labelling.centring()));
      readers.add(ColumnReader.ofWeights(schema, stage.getWeightCol()));
    }
    var validation =
        new Validation(
            task,
            ColumnReader.fields(readers),
            labelling == null ? null : labelling.measure(),
            stage.getValidationMetric(),
            stage.getPatience(),
            stage.getValidationTol());
    return new Fit.Held(rows(data, task.blueprint(), readers), validation.checked());
  }

  Blueprint weighted(Blueprint plain) {
    return stage.getWeightCol().isEmpty() && classWeights().isEmpty()
        ? plain
        : FitEdits.weighted(plain);
  }

  /** {@code edited} is the phase's blueprint with what this class has added. */
  List<ColumnReader> readers(FitPlan.Phase phase, Blueprint edited) {
    FitPlan.Labelling labelling = plan.labelling();
    return Inputs.fields(edited).stream()
        .map(
            field ->
                field.name().equals(FitEdits.WEIGHT)
                    ? ColumnReader.ofWeights(
                        schema,
                        stage.getWeightCol(),
                        field,
                        labelling == null ? "" : Columns.find(schema, labelling.column()).name(),
                        classWeights())
                    : phase.reader().apply(edited, field))
        .toList();
  }

  private Map<Integer, Double> classWeights() {
    FitPlan.Labelling labelling = plan.labelling();
    return labelling == null ? Map.of() : labelling.classWeights();
  }
}
