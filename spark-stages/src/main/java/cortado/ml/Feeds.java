package cortado.ml;

import cortado.ml.internals.ColumnReader;
import cortado.runtime.Field;
import cortado.runtime.FitEdits;
import cortado.runtime.Intake;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.spec.BadInputException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.types.StructType;

/** Adds row weights and augmentation to a job's phases, and finds the readers that feed them. */
record Feeds(FitParams stage, StructType schema, Job job) {
  Blueprint training() {
    Blueprint plain = job.training().blueprint();
    if (stage.getRandomCrop() == 0 && !stage.getRandomMirror()) {
      return weighted(plain);
    }
    // An image is read with pixels to spare around its crop. Numbers have none.
    Map<String, Integer> margins = new HashMap<>();
    for (Field field : Intake.fields(plain)) {
      if (Intake.hasPixels(plain, field.name())) {
        margins.put(
            field.name(),
            job.training().reader().apply(plain, field).readsImages() ? stage.getRandomCrop() : 0);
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

  Blueprint weighted(Blueprint plain) {
    return stage.getWeightCol().isEmpty() && classWeights().isEmpty()
        ? plain
        : FitEdits.weighted(plain);
  }

  /** {@code edited} is the phase's blueprint with what this class has added. */
  List<ColumnReader> readers(Job.Phase phase, Blueprint edited) {
    Job.Labelling labelling = job.labelling();
    return Intake.fields(edited).stream()
        .map(
            field ->
                field.name().equals(FitEdits.WEIGHT)
                    ? ColumnReader.ofWeights(
                        schema,
                        stage.getWeightCol(),
                        field,
                        labelling == null
                            ? ""
                            : ColumnReader.find(schema, labelling.column()).name(),
                        classWeights())
                    : phase.reader().apply(edited, field))
        .toList();
  }

  private Map<Integer, Double> classWeights() {
    Job.Labelling labelling = job.labelling();
    return labelling == null ? Map.of() : labelling.classWeights();
  }
}
