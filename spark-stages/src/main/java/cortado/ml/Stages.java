package cortado.ml;

import cortado.runtime.solver.SolverSettings;
import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.NetSpec;
import org.apache.spark.SparkContext;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;
import org.jspecify.annotations.Nullable;

/** What the stages do alike with their uid and Params. */
final class Stages {
  /**
   * Spark's constructors call {@code uid()} before a subclass can set a field, so it waits here.
   */
  private static final ThreadLocal<String> PENDING_UID = new ThreadLocal<>();

  private Stages() {}

  /** Call in the argument of {@code this(...)}, so that it runs before Spark's constructors. */
  static Pending announce(String uid) {
    PENDING_UID.set(uid);
    return new Pending(uid);
  }

  /** Returns {@code field}, or the announced uid while the stage is still being constructed. */
  static String uid(@Nullable String field) {
    return field == null ? PENDING_UID.get() : field;
  }

  /** A uid that has been announced. */
  record Pending(String uid) {}

  static void setDefaults(NeuralNetParams stage) {
    stage.setDefault(stage.solver(), "adam");
    stage.setDefault(stage.learningRate(), 1e-3);
    stage.setDefault(stage.momentum(), 0.9);
    stage.setDefault(stage.momentum2(), 0.999);
    stage.setDefault(stage.epsilon(), 1e-8);
    stage.setDefault(stage.weightDecay(), 0.0);
    stage.setDefault(stage.batchSize(), 64);
    stage.setDefault(stage.epochs(), 10);
    stage.setDefault(stage.seed(), 0L);
    stage.setDefault(stage.numWorkers(), 0);
    stage.setDefault(stage.device(), "auto");
  }

  /** Sets a Param and returns the stage, for a setter. */
  static <S extends Params, T> S with(S stage, Param<T> param, T value) {
    stage.set(param, value);
    return stage;
  }

  static NetSpec net(NeuralNetParams stage, SparkContext context) {
    if (stage.isSet(stage.net()) == stage.isSet(stage.netFile())) {
      throw new BadInputException(
          (stage.isSet(stage.net()) ? "both net and netFile are" : "neither net nor netFile is")
              + " set; expected one of them");
    }
    return stage.isSet(stage.net())
        ? NetSpec.parse("net", stage.getNet())
        : NetSpec.parse(stage.getNetFile(), HadoopFiles.read(context, stage.getNetFile()));
  }

  static SolverSettings solver(NeuralNetParams stage) {
    return SolverSettings.of(
        stage.getSolver(),
        stage.getLearningRate(),
        stage.getMomentum(),
        stage.getMomentum2(),
        stage.getEpsilon(),
        stage.getWeightDecay());
  }
}
