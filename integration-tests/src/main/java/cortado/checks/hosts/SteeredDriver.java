package cortado.checks.hosts;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import cortado.checks.HeldCheckpoints;
import cortado.ml.NetBuilder;
import cortado.ml.NeuralNetClassifier;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Scanner;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.ml.param.Param;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * A driver that a test steers from outside its network. For each line of Params as JSON, it runs a
 * fit and prints the {@link FitOutcome}. At the first checkpoint after a step it prints {@link
 * #HELD}, and goes on at the next line.
 */
public final class SteeredDriver {
  public static final String HELD = "held";
  public static final int EPOCH_STEPS = 8;

  /** With 1.5 MB of gradient, three workers are enough for {@code auto} to take the peers. */
  private static final int WIDTH = 600;

  private static final int BATCH = 12;
  private static final ObjectMapper JSON = new ObjectMapper();

  private SteeredDriver() {}

  public static void main(String[] arguments) throws IOException {
    try (SparkSession spark = SparkSession.builder().getOrCreate();
        var lines = new Scanner(System.in, UTF_8)) {
      Dataset<Row> rows =
          spark
              .range(0, BATCH * EPOCH_STEPS - 1, 1, 3)
              .selectExpr(
                  "id % 3 as label",
                  "transform(sequence(0, 15), i -> sin(id * 16 + i) + if(i % 3 = id % 3, 1, 0)) as"
                      + " features");
      while (lines.hasNextLine()) {
        NeuralNetClassifier classifier = classifier(JSON.readTree(lines.nextLine()));
        var first = new AtomicBoolean(true);
        classifier.setCheckpointDir(
            HeldCheckpoints.in(
                spark,
                Files.createTempDirectory("checkpoints"),
                batches -> {
                  if (batches > 0 && first.getAndSet(false)) {
                    System.out.println(HELD);
                    lines.nextLine();
                  }
                }));
        System.out.println(JSON.writeValueAsString(FitOutcome.of(classifier.fit(rows), spark)));
      }
    }
  }

  private static NeuralNetClassifier classifier(JsonNode params) {
    var net = new NetBuilder();
    net.input("x", 16).dense(WIDTH).batchNorm().relu().dropout(0.3).dense(WIDTH).relu().dense(3);
    NeuralNetClassifier classifier =
        new NeuralNetClassifier()
            .setNet(net)
            .setDevice("cpu")
            .setBatchSize(BATCH)
            .setEpochs(3)
            .setSnapshotSeconds(3600);
    for (var given : params.properties()) {
      Param<Object> param = classifier.getParam(given.getKey());
      classifier.set(param, param.jsonDecode(given.getValue().toString()));
    }
    return classifier;
  }
}
