package cortado.ml;

import cortado.ml.internals.HadoopStorage;
import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.ModelFolder;
import cortado.runtime.spec.Storage;
import java.util.function.BiConsumer;
import org.apache.spark.ml.util.DefaultParamsReader;
import org.apache.spark.ml.util.DefaultParamsWriter;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;
import org.jspecify.annotations.Nullable;

/** Saves and loads a stage: Spark's metadata, and beside it any net and weights that it holds. */
final class Persistence {
  private Persistence() {}

  /**
   * Reads a stage's Params as Spark does, and hands it the rest: a model's own, or an initial
   * model's.
   */
  static <S> MLReader<S> reader(Class<S> type, BiConsumer<S, Scoring> install) {
    return new DefaultParamsReader<>() {
      @Override
      public S load(String path) {
        Storage storage = HadoopStorage.of(sc());
        Scoring scoring = null;
        if (NetModel.class.isAssignableFrom(type) || storage.exists(path + "/data")) {
          var folder = new ModelFolder(storage, path);
          scoring =
              new Scoring(
                  folder.net(), folder.columns().map(Encoding::parse).orElse(Encoding.NONE), null);
        }
        Object stage = super.load(path);
        if (!type.isInstance(stage)) {
          throw new BadInputException(
              "%s holds a %s; expected a %s. Load it with its own class"
                  .formatted(path, stage.getClass().getSimpleName(), type.getSimpleName()));
        }
        if (scoring != null) {
          install.accept(type.cast(stage), scoring);
        }
        return type.cast(stage);
      }
    };
  }

  static MLWriter writer(NeuralNetParams stage, @Nullable Scoring scoring) {
    return new DefaultParamsWriter(stage) {
      @Override
      public void saveImpl(String path) {
        super.saveImpl(path);
        if (scoring != null) {
          ModelFolder.write(
              HadoopStorage.of(sc()), path, scoring.net(), scoring.encoding().toJson());
        }
      }
    };
  }
}
