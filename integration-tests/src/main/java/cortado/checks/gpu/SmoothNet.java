package cortado.checks.gpu;

import cortado.ml.NetBuilder;
import cortado.ml.NetBuilder.Kernel;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * A short fit whose weights two devices must agree on. Its net has no ReLU or max pooling, where a
 * rounding error can switch a gradient on or off.
 */
final class SmoothNet {
  private SmoothNet() {}

  /** The last batch of an epoch is short. */
  static Dataset<Row> rows(CheckContext context) {
    return context.train(context.size(1020, 60));
  }

  static NeuralNetClassifier classifier(CheckContext context) {
    var net = new NetBuilder();
    net.input("image", 1, 28, 28)
        .convolution(Kernel.of(3).stride(2).pad(1), 8)
        .tanh()
        .batchNorm()
        .averagePool(Kernel.of(2).stride(2))
        .convolution(Kernel.of(3), 32)
        .tanh()
        .dense(32)
        .tanh()
        .dense(10);
    return new NeuralNetClassifier()
        .setNet(net)
        .setDevice(context.device())
        .setSolver("sgd")
        .setLearningRate(0.02)
        .setLrPolicy("fixed")
        .setMomentum(0.9)
        .setBatchSize(context.size(128, 16))
        .setEpochs(4);
  }

  /** Fits on the classifier's device and on {@code cpu}, compares, and returns the first model. */
  static NeuralNetClassificationModel compareWithCpu(
      String name, NeuralNetClassifier classifier, CheckContext context, CheckReport report) {
    NeuralNetClassificationModel model = classifier.fit(rows(context));
    String device = classifier.getDevice();
    NeuralNetClassificationModel onCpu = classifier.setDevice("cpu").fit(rows(context));
    classifier.setDevice(device);
    compare(name + " against cpu", model, onCpu, PrecisionCase.FP32.tolerance(), report);
    return model;
  }

  static void compare(
      String name,
      NeuralNetClassificationModel model,
      NeuralNetClassificationModel reference,
      double tolerance,
      CheckReport report) {
    double[] losses = model.summary().lossHistory();
    if (!(losses[losses.length - 1] < 0.9 * losses[0])) {
      report.expect(false, name + ": the loss did not fall from " + losses[0]);
    }
    report.expectSameFit(name, model, reference, tolerance);
  }
}
