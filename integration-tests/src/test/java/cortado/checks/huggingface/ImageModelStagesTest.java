package cortado.checks.huggingface;

import static cortado.checks.support.Fixtures.TINY_IMAGES;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.lit;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.checks.support.Engines;
import cortado.checks.support.LocalSpark;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.NeuralNetEmbedder;
import cortado.ml.NeuralNetEmbeddingModel;
import cortado.runtime.format.safetensors.Safetensors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The tiny image models in the stages, from files to results. */
@Tag("slow")
class ImageModelStagesTest extends LocalSpark {

  private static Dataset<Row> files;

  @TempDir Path folder;

  @BeforeAll
  static void readFiles() {
    files =
        spark
            .read()
            .format("binaryFile")
            .load(TINY_IMAGES + "/pictures")
            .selectExpr("path", "content", "int(path rlike '[1-4].png$') as label");
  }

  private static NeuralNetClassifier classifier(String name) {
    return new NeuralNetClassifier()
        .setBaseModel(TINY_IMAGES + "/" + name)
        .setFeaturesCol("content")
        .setDevice("cpu");
  }

  private static NeuralNetEmbedder embedder(String baseModel) {
    return new NeuralNetEmbedder().setBaseModel(baseModel).setInputCol("content").setDevice("cpu");
  }

  private static double[] values(Dataset<Row> rows, String column) {
    return rows.orderBy("path").select(column).collectAsList().stream()
        .flatMapToDouble(row -> Arrays.stream(row.<Vector>getAs(0).toArray()))
        .toArray();
  }

  private static double[] expected(String name, String tensor) {
    float[] values =
        Safetensors.read(TINY_IMAGES.resolve(name + "/expected.safetensors")).get(tensor).values();
    return IntStream.range(0, values.length).mapToDouble(i -> values[i]).toArray();
  }

  @ParameterizedTest
  @ValueSource(strings = {"vit", "dinov2", "resnet"})
  void filesScoreAsInTransformersAlsoAfterSaving(String name) throws IOException {
    embedder(TINY_IMAGES + "/" + name).pretrained().save(folder + "/saved");
    assertThat(
            values(NeuralNetEmbeddingModel.load(folder + "/saved").transform(files), "embedding"))
        .containsExactly(expected(name, "embedding"), within(Engines.TOLERANCE));
    assertThat(values(classifier(name).pretrained().transform(files), "rawPrediction"))
        .containsExactly(expected(name, "logits"), within(Engines.TOLERANCE));
  }

  @Test
  void aDamagedFileFollowsHandleInvalid() {
    Dataset<Row> rows =
        files.union(files.limit(1).withColumn("content", lit(new byte[] {1, 2, 3})));
    NeuralNetEmbeddingModel model = embedder(TINY_IMAGES + "/vit").pretrained();
    assertThatThrownBy(() -> model.transform(rows).collectAsList())
        .hasMessageContaining("unreadable image");
    assertThat(
            model
                .setHandleInvalid("keep")
                .transform(rows)
                .filter(col("embedding").isNull())
                .count())
        .isOne();
  }

  @ParameterizedTest
  @ValueSource(strings = {"vit", "dinov2-swiglu"})
  void loraLearnsAndIsMerged(String name) {
    NeuralNetClassificationModel model =
        classifier(name).setLoraRank(2).setLearningRate(0.02).setEpochs(100).fit(files);
    assertThat(model.transform(files).filter("prediction = label").count()).isGreaterThan(6);
    model.saveHuggingFace(folder.toString());
    assertThat(
            values(
                classifier(name).setBaseModel(folder.toString()).pretrained().transform(files),
                "probability"))
        .containsExactly(values(model.transform(files), "probability"), within(1e-5));
  }

  @Test
  void aFrozenResNetKeepsItsStatistics() {
    classifier("resnet")
        .setFreezeBase(true)
        .setRandomCrop(2)
        .setEpochs(3)
        .fit(files)
        .saveHuggingFace(folder.toString());
    assertThat(values(embedder(folder.toString()).pretrained().transform(files), "embedding"))
        .containsExactly(expected("resnet", "embedding"), within(Engines.TOLERANCE));
    assertThatThrownBy(() -> classifier("resnet").setLoraRank(2).fit(files))
        .hasMessageContaining("LoRA");
  }
}
