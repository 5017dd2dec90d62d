package cortado.ml;

import static cortado.ml.Fixtures.*;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import cortado.ml.NetBuilder.Kernel;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FineTuningTest {
  @TempDir static Path folder;
  private static String prototxt;
  private static Map<String, float[]> before;

  @BeforeAll
  static void pretrain() {
    var net = new NetBuilder();
    net.input("image", 1, 6, 6)
        .convolution(Kernel.of(3), 4)
        .named("conv")
        .batchNorm()
        .named("scale")
        .relu()
        .dense(8)
        .named("hidden")
        .tanh()
        .dense(3)
        .named("head")
        .softmax();
    prototxt = net.toPrototxt();
    NeuralNetClassificationModel model = classifier().setNet(net).fit(frame(60));
    model.saveCaffe(folder + "/base.prototxt");
    before = model.weights();
  }

  @Test
  void aNewHeadIsSizedForTheLabelsAndFrozenLayersStayAsTheyWere() {
    Dataset<Row> data = frame(60).selectExpr("id", "features", "if(label = 0, 4, 0) as label");
    NeuralNetClassificationModel model =
        tuner().setNewHead(true).setFreezeUpTo("scale").setWeightDecay(0.01).setEpochs(6).fit(data);
    assertThat(model.numClasses()).isEqualTo(5);
    assertThat(model.summary().freshLayers()).containsExactly("head");
    assertThat(changed(model.weights()))
        .containsExactly("hidden/0", "hidden/1", "head/0", "head/1");
    assertThat(accuracy(model.transform(data))).isGreaterThan(0.9);

    Dataset<Row> nominal =
        data.withMetadata("label", NominalAttribute.defaultAttr().withNumValues(7).toMetadata());
    assertThat(tuner().setNewHead(true).fit(nominal).numClasses()).isEqualTo(7);
  }

  @Test
  void anIgnoredLabelIsNoClass() {
    String net =
        prototxt
            + "layer { name: 'y' type: 'Input' top: 'y' input_param { shape { dim: 1 } } } layer {"
            + " name: 'l' type: 'SoftmaxWithLoss' bottom: ['head', 'y'] loss_param { ignore_label:"
            + " 255 } }";
    assertThat(
            tuner()
                .setNet(net)
                .setNewHead(true)
                .fit(frame(9).selectExpr("features", "if(label = 2, 255, label) as label"))
                .numClasses())
        .isEqualTo(2);
  }

  @Test
  void aNullAmongVectorLabelsFollowsHandleInvalid() {
    Dataset<Row> data =
        frame(
            List.of(
                RowFactory.create(Vectors.zeros(Fixtures.PIXELS), Vectors.dense(new double[] {4})),
                RowFactory.create(Vectors.zeros(Fixtures.PIXELS), null)),
            new StructType()
                .add("image", SQLDataTypes.VectorType())
                .add("class", SQLDataTypes.VectorType()));
    NeuralNet estimator =
        new NeuralNet().setNet(NET).setDevice("cpu").setNewHead(true).setEpochs(1);
    assertThatThrownBy(() -> estimator.fit(data))
        .hasMessageStartingWith("column \"class\" has a null");
    NeuralNetModel model = estimator.setHandleInvalid("skip").fit(data);
    assertThat(model.summary().skippedRows()).isEqualTo(1);
    assertThat(model.weights().get("scores/1")).hasSize(5);
  }

  @Test
  void aFitThatCouldLearnNothingOrTakesNothingOverIsRefused() {
    assertThatThrownBy(() -> tuner().setFreezeUpTo("head").fit(frame(9)))
        .hasMessageContaining("has nothing to learn");
    assertThatThrownBy(() -> tuner().setNewHead(true).setFreezeUpTo("head").fit(frame(9)))
        .hasMessageContaining("layer \"head\": it is frozen but starts fresh");
    assertThatThrownBy(
            () -> tuner().setNet(NET.replace("name: \"conv\"", "name: \"c\"")).fit(frame(9)))
        .hasMessageContaining("has no layer to take over");
  }

  @Test
  void layersAreFrozenByName() {
    assertThat(changed(tuner().setFrozenLayers("hidden", "batchnorm1").fit(frame(30)).weights()))
        .containsExactly("conv/0", "conv/1", "scale/0", "scale/1", "head/0", "head/1");
    assertThat(changed(tuner().setFrozenLayers("conv").fit(frame(30)).weights()))
        .contains("batchnorm1/0", "batchnorm1/2")
        .doesNotContain("conv/0");
    assertThatThrownBy(() -> tuner().setFreezeUpTo("conv9").fit(frame(3)))
        .hasMessageContaining("no layer \"conv9\" to freeze; expected one of [image, conv,");
  }

  @Test
  void aRegressionHeadIsSizedForItsTargets() {
    String net =
        prototxt
            + "layer { name: 'y' type: 'Input' top: 'y' input_param { shape { dim: [1, 1, 1, 2] } }"
            + " } layer { name: 'l' type: 'EuclideanLoss' bottom: ['head', 'y'] }";
    NeuralNetModel model =
        new NeuralNet()
            .setNet(net)
            .setWeightsFile(folder + "/base.caffemodel")
            .setDevice("cpu")
            .setNewHead(true)
            .setEpochs(1)
            .setInput("image", "features")
            .fit(frame(9).selectExpr("features", "array(label, id) as y"));
    assertThat(model.weights().get("head/1")).hasSize(2);
  }

  @Test
  void aDefaultRegressorsNewHeadIsScaledForItsTargets() {
    NeuralNetRegressionModel base = Tables.quickRegressor().setMaxSteps(1).fit(Tables.table(0, 20));
    NeuralNetRegressionModel model =
        new NeuralNetRegressor()
            .setInitialModel(base)
            .setNewHead(true)
            .setFreezeUpTo("hidden1")
            .setLabelCol("y")
            .setMaxSteps(1)
            .fit(
                Tables.table(0, 20)
                    .selectExpr("features", "array(id % 2 * 2d, 100d + id % 2 * 20) as y"));
    assertThat(model.summary().freshLayers()).containsExactly("scores");
    assertThat(model.weights().get("hidden1/0")).isEqualTo(base.weights().get("hidden1/0"));
    assertThat(model.weights().get("prediction/1")).containsExactly(1f, 110f);
  }

  @Test
  void aRenamedLayerStartsFreshInAFitButCannotScore() {
    NeuralNetClassifier renamed = tuner().setNet(prototxt.replace("\"head\"", "\"other\""));
    assertThat(renamed.fit(frame(9)).summary().freshLayers()).containsExactly("other");
    assertThatThrownBy(renamed::pretrained)
        .hasMessageContainingAll(
            "base.caffemodel has no weights for the layers [other]", "does not use are [head]");
    assertThatThrownBy(
            () -> tuner().setNet(prototxt.replace("num_output: 3", "num_output: 9")).fit(frame(9)))
        .hasMessageContaining(
            "layer \"head\" has blobs of shapes [[3, 8], [3]]; expected [[9, 8], [9]]");
  }

  private static NeuralNetClassifier tuner() {
    return classifier().setNet(prototxt).setWeightsFile(folder + "/base.caffemodel");
  }

  private static List<String> changed(Map<String, float[]> after) {
    return before.keySet().stream()
        .filter(name -> !Arrays.equals(before.get(name), after.get(name)))
        .toList();
  }
}
