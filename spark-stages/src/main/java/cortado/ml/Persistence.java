package cortado.ml;

import com.fasterxml.jackson.databind.JsonNode;
import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.internal.model.NetOwner;
import cortado.ml.param.NeuralNetParams;
import cortado.ml.param.StageReader;
import cortado.runtime.Storage;
import java.util.function.Function;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.util.DefaultParamsWriter;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;
import org.jspecify.annotations.Nullable;

/** Saves and loads a stage: Spark's metadata, and beside it any net and weights that it holds. */
final class Persistence {
  private Persistence() {}

  /** Reads a stage's Params, and hands it the rest: a model's own, or an initial model's. */
  static <S extends NeuralNetParams> MLReader<S> reader(Class<S> type) {
    return new StageReader<>(type) {
      @Override
      protected S load(String path, JsonNode metadata) {
        Storage storage = HadoopStorage.of(sparkSession());
        boolean isModel = NetModel.class.isAssignableFrom(type);
        if (!isModel && !storage.exists(path + "/data")) {
          return super.load(path, metadata);
        }
        FittedNet fitted = FittedNet.read(storage, path);
        S stage = super.load(path, metadata);
        // Spark saves every default, so a model without this one was fitted on unrounded pixels.
        if (isModel && !metadata.path("defaultParamMap").has("imageRounding")) {
          stage.set(stage.imageRounding(), false);
        }
        install(stage, new Contents(fitted));
        return stage;
      }
    };
  }

  static MLWriter writer(NetModel<?> model, Contents contents) {
    return new Writer(model, contents);
  }

  static MLWriter writer(NeuralNetParams estimator, @Nullable FittedNet initial) {
    return initial == null
        ? new DefaultParamsWriter(estimator)
        : new Writer(estimator, new Contents(initial));
  }

  private static void install(Params stage, Contents contents) {
    if (stage instanceof NeuralNetClassificationModel model) {
      model.contents = contents;
    } else if (stage instanceof NeuralNetRegressionModel model) {
      model.contents = contents;
    } else if (stage instanceof NeuralNetEmbeddingModel model) {
      model.contents = contents;
    } else if (stage instanceof NeuralNetModel model) {
      model.contents = contents;
    } else if (stage instanceof NeuralNetClassifier estimator) {
      estimator.initial = contents.fitted();
    } else if (stage instanceof NeuralNetRegressor estimator) {
      estimator.initial = contents.fitted();
    } else if (stage instanceof NeuralNetEmbedder estimator) {
      estimator.initial = contents.fitted();
    } else {
      ((NeuralNet) stage).initial = contents.fitted();
    }
  }

  private static final class Writer extends DefaultParamsWriter implements NetOwner {
    private final Params stage;
    private final Contents contents;

    Writer(Params stage, Contents contents) {
      super(stage);
      this.stage = stage;
      this.contents = contents;
    }

    @Override
    public void saveImpl(String path) {
      super.saveImpl(path);
      net().write(HadoopStorage.of(sparkSession()), path);
    }

    @Override
    public FittedNet net() {
      return contents.fitted();
    }

    @Override
    public Function<FittedNet, Params> withoutNet() {
      Params blank = stage.defaultCopy(ParamMap.empty());
      Function<FittedNet, Contents> rest = contents.withoutNet();
      return net -> {
        Params restored = blank.defaultCopy(ParamMap.empty());
        install(restored, rest.apply(net));
        return restored;
      };
    }
  }
}
