package cortado.runtime.format.huggingface;

import cortado.kernels.Shape;
import cortado.kernels.TestDevices;
import cortado.runtime.Blob;
import cortado.runtime.data.Batch;
import cortado.runtime.data.RowBuffer;
import cortado.runtime.exec.ExecutorRuntime;
import cortado.runtime.exec.Placement;
import cortado.runtime.exec.Rig;
import cortado.runtime.exec.Scorer;
import cortado.runtime.exec.ScoringTask;
import cortado.runtime.graph.Port;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.Blueprints;
import cortado.runtime.model.PredictorNet;
import cortado.runtime.model.Target;
import cortado.runtime.plan.Blueprint;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Runs a text model on rows that a {@link TextEncoder} made, with no Spark. */
public final class TextRig implements AutoCloseable {
  /** So many tokens follow the last row, as they do in a batch. */
  private static final int PADDING = 3;

  private final TrainedNet net;
  private final Rig rig;

  private TextRig(
      String device, TrainedNet net, Blueprint plan, List<int[]> rows, Map<String, Blob> more) {
    this.net = net;
    int[] values = rows.stream().flatMapToInt(IntStream::of).toArray();
    float[] offsets = new float[rows.size() + 1];
    for (int i = 0; i < rows.size(); i++) {
      offsets[i + 1] = offsets[i] + rows.get(i).length / 2f;
    }
    int longest = rows.stream().mapToInt(row -> row.length / 2).max().orElse(1);
    Map<String, Blob> inputs = new HashMap<>(more);
    inputs.put(
        HuggingFaceNet.TOKENS,
        Blob.of(
            Shape.of(values.length / 2 + PADDING, 2), i -> values[i < values.length ? i : i % 2]));
    inputs.put(Port.offsetsOf(HuggingFaceNet.TOKENS), Rig.vector(offsets));
    inputs.put(Port.longestOf(HuggingFaceNet.TOKENS), Blob.zeros(Shape.of(longest, 0)));
    rig = new Rig(device, plan.graph(), plan.goal(), inputs);
    rig.setWeights(rig.blueprint.parameters().initial(net.weights(), 1));
  }

  /** Returns the rows of some texts. A " | " joins the two texts of a pair. */
  public static List<int[]> encode(TrainedNet net, List<String> texts) {
    TextEncoder encoder = Tuning.spec(net).textEncoder(0);
    boolean apart = Tuning.spec(net).options().pairs();
    return texts.stream()
        .map(text -> text.split(" \\| ", -1))
        .map(
            parts ->
                apart
                    ? encoder.encodePair(parts[0], parts[1])
                    : encoder.encode(parts[0], parts.length > 1 ? parts[1] : null))
        .map(TextEncoder.Encoded::values)
        .toList();
  }

  /** Returns the embeddings or the logits, row after row. */
  public static float[] score(String device, TrainedNet net, List<String> texts) {
    return score(device, "fp32", net, texts);
  }

  public static float[] score(String device, String precision, TrainedNet net, List<String> texts) {
    TestDevices.requireUsable(device);
    ScoringTask task =
        ScoringTask.of(
            Blueprints.scoring(net.spec(), List.of()).withPrecision(precision), net.weights());
    try (var runtime = new ExecutorRuntime((name, gpu) -> TestDevices.open(name), Duration.ZERO);
        Scorer scorer = runtime.scorer(new Placement(device, 0, 2), task);
        Batch batch = runtime.batch(task.fields(), texts.size())) {
      var row = new RowBuffer(task.fields());
      int place = 0;
      for (int[] values : encode(net, texts)) {
        row.clear();
        row.next(values.length).asIntBuffer().put(values);
        batch.put(place++, row);
      }
      batch.setRows(place);
      double[] all =
          Stream.of(scorer.score(batch).get(0)).flatMapToDouble(DoubleStream::of).toArray();
      return Rig.blob(i -> all[i], all.length).values();
    }
  }

  /** Plans a step on classes, or on pairs if there are no labels. */
  public static TextRig training(
      String device, TrainedNet net, List<String> texts, float... labels) {
    if (labels.length == 0) {
      return new TextRig(
          device, net, Blueprints.training(net.spec()), encode(net, texts), Map.of());
    }
    var plan = new PredictorNet(net.spec(), "", Target.CLASS, List.of()).training();
    return new TextRig(
        device,
        net,
        plan.blueprint(),
        encode(net, texts),
        Map.of(plan.label(), Rig.vector(labels)));
  }

  public Rig rig() {
    return rig;
  }

  /** Returns the net with flat values, such as a gradient, in place of its weights. */
  public TrainedNet holding(float[] flat) {
    return new TrainedNet(net.spec(), rig.blueprint.parameters().weights("the rig", flat));
  }

  @Override
  public void close() {
    rig.close();
  }
}
