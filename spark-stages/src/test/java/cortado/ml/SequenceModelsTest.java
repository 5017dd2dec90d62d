package cortado.ml;

import static cortado.ml.Fixtures.accuracy;
import static cortado.ml.Fixtures.frame;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.ml.NetBuilder.Blob;
import cortado.ml.NetBuilder.Recurrence;
import cortado.runtime.format.export.CaffeExport;
import cortado.runtime.format.export.OnnxExport;
import cortado.runtime.format.export.SavedModel;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Nets from {@link NetBuilder} on array columns of varying length. */
@ExtendWith(Fixtures.Session.class)
class SequenceModelsTest {
  private static final StructType SCHEMA =
      new StructType().add("id", "int").add("words", "array<int>").add("label", "int");

  @TempDir Path folder;

  @Test
  void anLstmLearnsAnOrderAndIsSavedAndExported() throws IOException {
    var net = new NetBuilder();
    net.sequence("words").embed(8, 16).lstm(32).dense(2);
    NeuralNetClassificationModel model =
        new NeuralNetClassifier()
            .setDevice("cpu")
            .setNet(net)
            .setFeaturesCol("words")
            .fit(orders(2000));

    Dataset<Row> test = orders(200);
    assertThat(accuracy(model.transform(test))).isGreaterThan(0.97);
    assertThat(model.predict(Vectors.dense(5, 0, 3, 1))).isEqualTo(1);
    assertThat(model.predict(Vectors.dense(5, 1, 3, 0))).isEqualTo(0);

    Path saved = folder.resolve("model");
    model.save(saved.toString());
    assertThat(saved.resolve("data/format.json")).content().contains("\"version\" : 4");
    assertThat(raw(NeuralNetClassificationModel.load(saved.toString()), test))
        .isEqualTo(raw(model, test));
    assertThat(CaffeExport.of(SavedModel.read(saved), "net.prototxt").notes())
        .anyMatch(note -> note.startsWith("Caffe lacks SequenceInput, SequenceLSTM, so only"));
    assertThat(OnnxExport.of(SavedModel.read(saved), "net.onnx").notes())
        .anyMatch(note -> note.contains("\"words_lengths\""));
  }

  @Test
  void aTransformerLearnsAnOrderThatABagCannotSee() {
    UnaryOperator<Blob> transformer =
        words -> {
          Blob x = words.embed(8, 16).learnedPositions(12);
          x = x.plus(x.layerNorm().attention(2, true));
          return x.plus(x.layerNorm().dense(32).gelu().dropout(0.1).dense(16)).meanPool();
        };
    assertThat(accuracy(classifier(transformer).fit(orders(2000)).transform(orders(200))))
        .isGreaterThan(0.95);
    NeuralNetClassifier bag = classifier(words -> words.embeddingBag(8, 4)).setEpochs(2);
    assertThat(accuracy(bag.fit(orders(2000)).transform(orders(200)))).isLessThan(0.65);
  }

  @Test
  void neitherTheWorkersNorTheBatchChangeARow() {
    UnaryOperator<Blob> body =
        words -> {
          Blob x = words.embed(8, 4).sinusoidalPositions().attention(2);
          Blob states = x.gru(Recurrence.of(3).bidirectional(true).everyStep(true));
          return states.maxPool().concat(states.first(), states.last(), states.sumPool());
        };
    Dataset<Row> rows = orders(70);
    var one = classifier(body).setSolver("sgd").setBatchSize(70).setNumWorkers(1).fit(rows);
    var two = classifier(body).setSolver("sgd").setBatchSize(70).setNumWorkers(2).fit(rows);
    assertThat(Fixtures.flat(two.weights()))
        .containsExactly(Fixtures.flat(one.weights()), within(1e-5f));
    List<Vector> together = raw(one, rows);
    List<Vector> alone = raw(one.setBatchSize(1), rows);
    for (int i = 0; i < together.size(); i++) {
      assertThat(together.get(i).toArray()).containsExactly(alone.get(i).toArray(), within(1e-5));
    }
  }

  @Test
  void paddingUnderALogarithmSpoilsNoGradient() {
    var net = new NetBuilder();
    net.layer("Log", "", net.sequence("sizes", 1)).dense(2).meanPool();
    Dataset<Row> rows = orders(9).selectExpr("transform(words, w -> w + 1) as features", "label");
    var model = new NeuralNetClassifier().setDevice("cpu").setNet(net).setEpochs(2).fit(rows);
    assertThat(model.evaluate(rows).metric("logLoss")).isFinite();
  }

  @Test
  void aBadIdAndATooLongRowAreInvalidRows() {
    var model =
        classifier(
                words ->
                    words
                        .embed(8, 2)
                        .learnedPositions(13)
                        .last()
                        .concat(words.embeddingBag(8, 2, "sum")))
            .setEpochs(1)
            .fit(orders(20));
    List<Row> rows =
        List.of(
            RowFactory.create(0, new int[] {1, 8}, 0),
            RowFactory.create(1, new int[14], 0),
            RowFactory.create(2, new int[13], 0),
            RowFactory.create(3, new int[0], 0));
    assertThatThrownBy(() -> raw(model, frame(rows.subList(0, 1), SCHEMA)))
        .hasMessageContainingAll("column \"words\" has the id 8", "row of the embedding");
    assertThatThrownBy(() -> raw(model, frame(rows.subList(1, 2), SCHEMA)))
        .hasMessageContainingAll("a row of length 14", "learned positions for 13 tokens");
    assertThat(raw(model.setHandleInvalid("keep"), frame(rows, SCHEMA)))
        .map(scores -> scores != null)
        .containsExactly(false, false, true, true);
  }

  @Test
  void tokensAreNoPrediction() {
    assertThatThrownBy(() -> classifier(words -> words.embed(8, 2)).fit(orders(9)))
        .hasMessageContaining("have an entry for each token; expected one for each row");
    assertThatThrownBy(
            () -> classifier(words -> words.embed(8, 2).batchNorm().meanPool()).fit(orders(9)))
        .hasMessageContaining("would count padding; use layerNorm");
  }

  private static NeuralNetClassifier classifier(UnaryOperator<Blob> body) {
    var net = new NetBuilder();
    body.apply(net.sequence("words")).dense(2);
    return new NeuralNetClassifier()
        .setDevice("cpu")
        .setNet(net)
        .setFeaturesCol("words")
        .setLearningRate(0.005);
  }

  private static List<Vector> raw(NeuralNetClassificationModel model, Dataset<Row> rows) {
    return Fixtures.column(model.transform(rows), "rawPrediction");
  }

  /** Each row has the words 0 and 1 once, among others. Its label is 1 if 0 comes first. */
  private static Dataset<Row> orders(int count) {
    var random = new SplittableRandom(count);
    return frame(
        IntStream.range(0, count)
            .mapToObj(
                id -> {
                  int[] words = random.ints(random.nextInt(2, 13), 2, 8).toArray();
                  int[] places = random.ints(0, words.length).distinct().limit(2).toArray();
                  words[places[0]] = 0;
                  words[places[1]] = 1;
                  return RowFactory.create(id, words, places[0] < places[1] ? 1 : 0);
                })
            .toList(),
        SCHEMA);
  }
}
