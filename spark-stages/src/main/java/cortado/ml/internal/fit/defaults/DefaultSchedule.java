package cortado.ml.internal.fit.defaults;

import cortado.ml.param.NeuralNetParams;
import cortado.ml.param.NeuralNetPredictorParams;

/**
 * Changes a stage's defaults to suit the default net and its rows. A set Param and a solver file
 * still win.
 */
record DefaultSchedule(NeuralNetPredictorParams stage, Size size, int workers) {
  static final double PLAIN_RATE = 2e-3;

  /** With its dropout and its members, an ensemble needs only this share of the weight decay. */
  static final double ENSEMBLE_DECAY = 0.02;

  private static final double ENSEMBLE_RATE = 8e-3;

  /** Ten epochs of a small table would be too few steps to learn anything. */
  private static final int LEAST_STEPS = 1500;

  private static final int LEAST_IMAGE_STEPS = 300;
  private static final int MOST_PLAIN_EPOCHS = 300;
  private static final int MOST_ENSEMBLE_EPOCHS = 100;

  /**
   * The epochs are this over the root of the rows, and a batch is that root. So a fit takes about
   * so many steps, until its batch can grow no more.
   */
  private static final double STEPS = 7000;

  /** Past so many rows, a plain net's batch grows and its epochs fall as an ensemble's do. */
  private static final long MANY_ROWS = 500_000;

  private static final int MOST_WARMUP_STEPS = 100;

  /** The weight decay is this over the rows: a fixed prior, which much data outweighs. */
  private static final double PRIOR = 2;

  /** Each of many features deserves a smaller weight, so the prior is at least 1 for so many. */
  private static final double FEATURES_PER_PRIOR = 100;

  private static final double MOST_PRIOR = 10;
  private static final double MOST_WEIGHT_DECAY = 0.02;

  /** With more categories, updating them all would outweigh the rest of a step. */
  private static final int MOST_EAGER_CATEGORIES = 1000;

  /** Several workers exchange all embeddings in a step, so a batch has a row for every so many. */
  private static final int CATEGORIES_PER_ROW = 100;

  private static final int MOST_BATCH_ROWS = 4096;

  /** With fewer rows, a worker's step would be mostly its exchange. */
  private static final int ROWS_PER_WORKER = 32;

  /** More workers do not make a batch so large that an epoch has fewer steps. */
  private static final int LEAST_EPOCH_STEPS = 32;

  /**
   * The training rows.
   *
   * @param equivalentRows how many rows of the least weight would weigh as much as all
   * @param features those that are not sparse
   * @param categories the rows of all embedding tables
   */
  record Size(long rows, double equivalentRows, int features, int categories) {}

  void forPlainNet(boolean images, boolean sparse, boolean validates) {
    boolean many = size.rows > MANY_ROWS && !images;
    setShared(many, sparse, 1);
    int epochs = (int) Math.ceil((images ? LEAST_IMAGE_STEPS : LEAST_STEPS) / stepsPerEpoch());
    stage.setDefault(
        stage.epochs(),
        many ? epochsByRows() : clamp(epochs, NeuralNetParams.DEFAULT_EPOCHS, MOST_PLAIN_EPOCHS));
    stage.setDefault(stage.learningRate(), PLAIN_RATE);
    if (validates) {
      stage.setDefault(stage.patience(), Integer.MAX_VALUE);
    }
  }

  void forEnsemble(boolean validates) {
    setShared(true, false, ENSEMBLE_DECAY);
    stage.setDefault(stage.epochs(), Math.min(epochsByRows(), MOST_ENSEMBLE_EPOCHS));
    stage.setDefault(stage.learningRate(), ENSEMBLE_RATE);
    double steps = limited(stage, stepsPerEpoch() * stage.getEpochs() / stage.getIterSize());
    if (!stage.isSet(stage.solverFile())) {
      stage.setDefault(stage.momentum2(), 0.95);
      stage.setDefault(stage.warmupSteps(), (int) Math.min(steps / 20, MOST_WARMUP_STEPS));
      stage.setDefault(stage.weightAveraging(), 0.99);
    }
    if (validates) {
      // Less patience would end some fits before the falling rate has had its effect.
      boolean ownLength =
          stage.isSet(stage.epochs())
              || stage.isSet(stage.maxSteps())
              || stage.isSet(stage.solverFile());
      stage.setDefault(
          stage.patience(), ownLength ? Integer.MAX_VALUE : Math.max(stage.getEpochs() / 3, 3));
    }
  }

  /** Returns the steps of a fit whose epochs make that many, under any {@code maxSteps}. */
  static double limited(NeuralNetParams stage, double steps) {
    if (!stage.isSet(stage.maxSteps())) {
      return steps;
    }
    return stage.isSet(stage.epochs()) ? Math.min(steps, stage.getMaxSteps()) : stage.getMaxSteps();
  }

  private void setShared(boolean growing, boolean sparse, double decayShare) {
    // The nearest power of two.
    long root = growing ? Long.highestOneBit((long) Math.sqrt(2.0 * (double) size.rows)) : 0;
    int byData =
        clamp(
            Math.max(root, size.categories / CATEGORIES_PER_ROW),
            NeuralNetParams.DEFAULT_BATCH_SIZE,
            MOST_BATCH_ROWS);
    long byWorkers = Math.min((long) ROWS_PER_WORKER * workers, size.rows / LEAST_EPOCH_STEPS);
    stage.setDefault(stage.batchSize(), (int) Math.max(byData, byWorkers));
    stage.setDefault(stage.lazyEmbeddings(), size.categories > MOST_EAGER_CATEGORIES || sparse);
    stage.setDefault(stage.lrPolicy(), "cosine");
    double prior = Math.max(PRIOR, Math.min(size.features / FEATURES_PER_PRIOR, MOST_PRIOR));
    stage.setDefault(
        stage.weightDecay(), decayShare * Math.min(prior / size.equivalentRows, MOST_WEIGHT_DECAY));
  }

  private int epochsByRows() {
    return (int) Math.ceil(STEPS / Math.sqrt((double) size.rows));
  }

  private double stepsPerEpoch() {
    return Math.ceil((double) size.rows / stage.getBatchSize());
  }

  private static int clamp(long value, int least, int most) {
    return (int) Math.max(least, Math.min(value, most));
  }
}
