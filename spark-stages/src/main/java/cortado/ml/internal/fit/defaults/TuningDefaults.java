package cortado.ml.internal.fit.defaults;

import cortado.ml.internal.fit.rows.Split;
import cortado.ml.param.BaseModelParams;
import cortado.runtime.Blob;
import cortado.runtime.format.huggingface.HuggingFaceNet;
import cortado.runtime.graph.Node;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.Role;
import cortado.runtime.graph.TrainedNet;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.List;

/**
 * The settings with which a base model is fine-tuned. They become the stage's defaults, so a Param
 * that is set wins.
 */
public final class TuningDefaults {
  /** A new last layer has all to learn, and at the base's rate it would hold the base back. */
  public static final float NEW_HEAD_RATE = 10;

  // The usual rate for BERT-base, and that model's weights without its embeddings. Published rates
  // fall about with the root of the size: 1e-4 for MiniLM and 1.5e-5 for BERT-large.
  private static final double BASE_RATE = 3e-5;
  private static final double BASE_WEIGHTS = 85e6;

  private static final double MOST_RATE = 1e-3;
  private static final double LORA_FACTOR = 10;
  private static final double FROZEN_RATE = 2e-3;

  /** Below this many rows, smaller batches make for more steps. */
  private static final int FEW_ROWS = 2000;

  private static final int MOST_WARMUP_STEPS = 1000;

  /** A fit takes about so many steps, within a range of epochs. */
  private record Length(int steps, int leastEpochs, int mostEpochs) {}

  private static final Length ON_LABELS = new Length(1400, 3, 20);

  /** An embedder is tuned briefly, or it forgets all texts but those like its pairs. */
  private static final Length ON_PAIRS = new Length(300, 1, 5);

  private TuningDefaults() {}

  public static void forLabels(BaseModelParams stage, TrainedNet net, long rows, boolean frozen) {
    stage.setDefault(stage.batchSize(), rows < FEW_ROWS ? 16 : 32);
    // Vision transformers are tuned more gently than text models of their size. A ResNet hardly
    // moves at such a rate.
    boolean batchNorm =
        net.spec().graph(Phase.TRAIN).nodes().stream()
            .anyMatch(node -> node.role() == Role.BATCH_NORM);
    double factor = batchNorm ? 8 : ((HuggingFaceNet) net.spec()).readsImages() ? 0.5 : 1;
    set(stage, frozen ? FROZEN_RATE : rate(stage, net, factor), rows, ON_LABELS);
    if (!frozen) {
      spaceSnapshots(stage, net);
    }
  }

  public static void forPairs(BaseModelParams stage, TrainedNet net, long rows) {
    stage.setDefault(stage.batchSize(), 32);
    set(stage, rate(stage, net, 0.5), rows, ON_PAIRS);
    spaceSnapshots(stage, net);
  }

  /** With rows to validate on, the fit runs to its end and gives its best epoch. */
  public static void keepBestEpoch(BaseModelParams stage, Split split) {
    if (split.validation() != null) {
      stage.setDefault(stage.patience(), Integer.MAX_VALUE);
    }
  }

  private static void set(BaseModelParams stage, double rate, long rows, Length length) {
    stage.setDefault(stage.learningRate(), rate);
    stage.setDefault(stage.lrPolicy(), "poly");
    stage.setDefault(stage.lrPower(), 1.0);
    stage.setDefault(stage.regularization(), "decoupled");
    stage.setDefault(stage.weightDecay(), 0.01);
    stage.setDefault(stage.clipGradients(), 1.0);
    double perEpoch = Math.ceil((double) rows / stage.getBatchSize()) / stage.getIterSize();
    int epochs = (int) Math.min(Math.ceil(length.steps / perEpoch), length.mostEpochs);
    stage.setDefault(stage.epochs(), Math.max(epochs, length.leastEpochs));
    double steps = DefaultSchedule.limited(stage, perEpoch * stage.getEpochs());
    stage.setDefault(stage.warmupSteps(), (int) Math.min(steps / 10, MOST_WARMUP_STEPS));
  }

  /**
   * A snapshot of all weights and Adam's histories takes seconds, which should be a small share.
   */
  private static void spaceSnapshots(BaseModelParams stage, TrainedNet net) {
    if (stage.getLoraRank() == 0) {
      long seconds = net.weights().bytes() >> 20;
      stage.setDefault(stage.snapshotSeconds(), (int) Math.max(30, Math.min(seconds, 600)));
    }
  }

  /** It keeps two digits, so that a user can write it down. */
  private static double rate(BaseModelParams stage, TrainedNet net, double factor) {
    long weights =
        net.spec().graph(Phase.TRAIN).nodes().stream()
            .filter(node -> node.role() == Role.DENSE || node.role() == Role.CONVOLUTION)
            .map(Node::name)
            .flatMap(name -> net.weights().layers().getOrDefault(name, List.of()).stream())
            .mapToLong(Blob::count)
            .sum();
    double rate =
        factor
            * (stage.getLoraRank() > 0 ? LORA_FACTOR : 1)
            * BASE_RATE
            * Math.sqrt(BASE_WEIGHTS / (double) Math.max(weights, 1));
    return BigDecimal.valueOf(Math.min(rate, MOST_RATE)).round(new MathContext(2)).doubleValue();
  }
}
