package cortado.ml;

import cortado.ml.internals.Survey;
import cortado.runtime.Perceptron;
import cortado.runtime.Target;
import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.TrainedNet;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The net and the settings that a predictor gets when it names no net, sized from its rows. */
final class DefaultNet {
  private static final int IMAGE_SIDE = 32;
  private static final double LEARNING_RATE = 2e-3;

  /** Ten epochs of a small table would be too few steps to learn anything. */
  private static final int LEAST_STEPS = 1500;

  private static final int LEAST_IMAGE_STEPS = 300;
  private static final int MOST_EPOCHS = 300;

  /** The weight decay is this over the rows: a fixed prior, which much data outweighs. */
  private static final double PRIOR = 2;

  /** With more categories, updating them all would outweigh the rest of a step. */
  private static final int MOST_EAGER_CATEGORIES = 1000;

  /** Several workers exchange all embeddings in a step, so a batch has a row for every so many. */
  private static final int CATEGORIES_PER_ROW = 100;

  private static final int MOST_BATCH_ROWS = 4096;

  private final NeuralNetPredictorParams stage;
  private final Survey survey;
  private final List<List<String>> categories;
  private final boolean images;

  DefaultNet(
      NeuralNetPredictorParams stage,
      Survey survey,
      List<List<String>> categories,
      boolean images) {
    this.stage = stage;
    this.survey = survey;
    this.categories = categories;
    this.images = images;
  }

  /** {@code classes} counts only for one class in each row. Two classes get one logit. */
  TrainedNet build(Target target, int classes) {
    var net = new Perceptron();
    if (images) {
      net.addImage(
          stage.getImageResize() > 0 ? stage.getImageResize() : IMAGE_SIDE,
          stage.getStandardization()
              && Stream.of(stage.imageScale(), stage.imageMean(), stage.imageStd())
                  .noneMatch(stage::isSet));
    } else if (!stage.getFeaturesCol().isEmpty()) {
      net.addFeatures(scaling(stage, survey.features()));
    }
    IntStream.range(0, categories.size())
        .forEach(i -> net.addCategory(i, categories.get(i).size() + 1));
    int outputs = survey.labels().means().length;
    if (target instanceof Target.OneClass) {
      if (classes > Survey.MAX_CLASSES) {
        throw new BadInputException(
            "column \"%s\" asks for %d classes; expected at most %d, numbered from 0. StringIndexer numbers classes, and NeuralNetRegressor predicts amounts"
                .formatted(stage.getLabelCol(), classes, Survey.MAX_CLASSES));
      }
      outputs = classes == 2 ? 1 : classes;
    }
    int[] hidden =
        stage.isSet(stage.hiddenLayers()) ? stage.getHiddenLayers() : net.hiddenLayersFor(outputs);
    if (IntStream.of(hidden).anyMatch(width -> width < 1)) {
      throw new BadInputException(
          "hiddenLayers is " + Arrays.toString(hidden) + "; expected widths of 1 or more");
    }
    stage.setDefault(stage.hiddenLayers(), hidden);
    return target instanceof Target.Numbers loss
        ? net.regressor(hidden, scaling(stage, survey.labels()), loss)
        : net.classifier(hidden, outputs);
  }

  /** Changes the stage's defaults, over which a set Param and a solver file still win. */
  void tune() {
    int slots = categories.stream().mapToInt(List::size).sum();
    stage.setDefault(
        stage.batchSize(),
        Math.max(Defaults.BATCH_SIZE, Math.min(slots / CATEGORIES_PER_ROW, MOST_BATCH_ROWS)));
    stage.setDefault(stage.lazyEmbeddings(), slots > MOST_EAGER_CATEGORIES);
    double steps = Math.ceil((double) survey.rows() / stage.getBatchSize());
    int epochs = (int) Math.ceil((images ? LEAST_IMAGE_STEPS : LEAST_STEPS) / steps);
    stage.setDefault(stage.epochs(), Math.max(Defaults.EPOCHS, Math.min(epochs, MOST_EPOCHS)));
    stage.setDefault(stage.learningRate(), LEARNING_RATE);
    stage.setDefault(stage.lrPolicy(), "cosine");
    stage.setDefault(stage.weightDecay(), PRIOR / Math.max(survey.equivalentRows(), 100));
  }

  static Perceptron.Spread scaling(NeuralNetPredictorParams stage, Perceptron.Spread spread) {
    return stage.getStandardization() ? spread : Perceptron.Spread.none(spread.means().length);
  }
}
