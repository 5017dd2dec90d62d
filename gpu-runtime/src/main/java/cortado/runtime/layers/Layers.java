package cortado.runtime.layers;

import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** The layer types, by the name that a prototxt gives them. */
public final class Layers {
  private static final Map<String, Layer> TYPES = new TreeMap<>();

  static {
    TYPES.put("Accuracy", new Accuracy());
    TYPES.put("BatchNorm", new BatchNorm());
    TYPES.put("BinaryAccuracy", new BinaryAccuracy());
    TYPES.put("Convolution", new Convolution());
    TYPES.put("Dropout", new Dropout());
    TYPES.put("Eltwise", new Eltwise());
    TYPES.put("Filter", new Filter());
    TYPES.put("HingeLoss", new HingeLoss());
    TYPES.put("InnerProduct", new InnerProduct());
    TYPES.put("LRN", new Lrn());
    TYPES.put("Pooling", new Pooling());
    TYPES.put("PReLU", new PRelu());
    TYPES.put("ReLU", Activation.RELU);
    TYPES.put("Scale", new Scale());
    TYPES.put("Sigmoid", Activation.SIGMOID);
    TYPES.put("SigmoidCrossEntropyLoss", new SigmoidCrossEntropyLoss());
    TYPES.put("Softmax", new Softmax());
    TYPES.put("SoftmaxWithLoss", new SoftmaxWithLoss());
    TYPES.put("TanH", Activation.TANH);
  }

  private Layers() {}

  public static Optional<Layer> find(String type) {
    return Optional.ofNullable(TYPES.get(type));
  }

  public static Set<String> types() {
    return Collections.unmodifiableSet(TYPES.keySet());
  }
}
