package cortado.ml.internal.python;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import cortado.ml.Fixtures;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.internal.catalyst.Attachment;
import cortado.ml.internal.model.NetOwner;
import java.lang.ref.WeakReference;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The Python tests have a real server. This one sees what they cannot: the heap. */
class CachedStageTest {
  @TempDir Path folder;

  @Test
  void anEvictedModelLeavesTheHeapAndItsSummaryStays() throws Exception {
    Dataset<Row> rows = Fixtures.frame(40);
    WeakReference<Object> net = offloaded(rows);
    for (int i = 0; i < 50 && net.get() != null; i++) {
      System.gc();
      Thread.sleep(20);
    }
    assertThat(net.get()).isNull();

    var cached = (CachedStage) call(CachedStage.read(), "loadFromLocal");
    var model =
        (NeuralNetClassificationModel)
            requireNonNull(Attachment.detach(cached.transform(rows)).value());
    assertThat(model.summary().evaluation().metrics()).isEqualTo(model.evaluate(rows).metrics());
  }

  private WeakReference<Object> offloaded(Dataset<Row> rows) throws Exception {
    NeuralNetClassificationModel model = Fixtures.classifier().setEpochs(1).fit(rows);
    var unused = call(new CachedStage(model).write(), "saveToLocal");
    return new WeakReference<>(((NetOwner) model.write()).net().net().weights());
  }

  /** The Spark of this build lacks these methods. */
  private Object call(Object target, String method) throws Exception {
    return target.getClass().getMethod(method, String.class).invoke(target, folder.toString());
  }
}
