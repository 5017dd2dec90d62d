package cortado.runtime.format.caffe.fromonnx;

import cortado.kernels.Shape;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Keeps a module that is called twice, as in a siamese net, one set of weights in a fit. */
final class WeightSharing {
  /** A stored tensor as a layer has it, which may be transposed or scaled. */
  private record Use(String name, Shape shape, FloatBuffer values) {}

  private WeightSharing() {}

  /**
   * A bias is shared only together with the weights before it, because exporters merge the equal
   * biases of unrelated layers. Caffe's BatchNorm updates its statistics itself, so each keeps its
   * own.
   */
  static void join(List<NetDraft.Entry> entries) {
    Map<List<Use>, NetDraft.Entry> firsts = new HashMap<>();
    for (NetDraft.Entry entry : entries) {
      if (entry.weights.isEmpty()
          || entry.weights.get(0).name().isEmpty()
          || entry.options.getType().equals("BatchNorm")) {
        continue;
      }
      List<Use> uses = new ArrayList<>();
      for (Term.Constant weights : entry.weights) {
        int i = uses.size();
        uses.add(
            new Use(weights.name(), weights.shape(), FloatBuffer.wrap(weights.blob().values())));
        boolean frozen = i < entry.options.getParamCount() && entry.param(i).hasLrMult();
        NetDraft.Entry first = frozen ? null : firsts.putIfAbsent(List.copyOf(uses), entry);
        if (first != null) {
          String name = first.options.getName() + "/" + i;
          first.param(i).setName(name);
          entry.param(i).setName(name);
        }
      }
    }
  }
}
