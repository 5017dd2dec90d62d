package cortado.runtime.graph;

import cortado.runtime.Blob;
import cortado.runtime.Weights;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A self-contained net with its weights, which are finite.
 *
 * @param images the inputs that were fed images when it was last fitted, which an export has to
 *     know
 */
public record TrainedNet(NetSpec spec, Weights weights, List<String> images)
    implements Serializable {
  public TrainedNet {
    FiniteWeights.require(spec, weights);
  }

  public TrainedNet(NetSpec spec, Weights weights) {
    this(spec, weights, List.of());
  }

  public TrainedNet withImages(List<String> inputs) {
    return new TrainedNet(spec, weights, inputs);
  }

  /**
   * Returns the net with newly trained weights. A parameter's new value also goes to every layer
   * that shares it but took no part, and layers that the net does not have are dropped.
   */
  public TrainedNet updated(Weights trained) {
    Map<String, Blob> shared = new HashMap<>();
    for (var layer : spec.parameterOptions()) {
      List<Blob> blobs = trained.layers().getOrDefault(layer.getKey(), List.of());
      for (int i = 0; i < Math.min(blobs.size(), layer.getValue().size()); i++) {
        shared.put(layer.getValue().get(i).sharedName(), blobs.get(i));
      }
    }
    shared.remove("");
    Map<String, List<Blob>> layers = new LinkedHashMap<>(weights.plus(trained).layers());
    layers.keySet().retainAll(spec.layerNames());
    for (var layer : spec.parameterOptions()) {
      List<Blob> blobs = new ArrayList<>(layers.getOrDefault(layer.getKey(), List.of()));
      for (int i = 0; i < layer.getValue().size() && i <= blobs.size(); i++) {
        Blob latest = shared.get(layer.getValue().get(i).sharedName());
        if (latest != null && i == blobs.size()) {
          blobs.add(latest);
        } else if (latest != null && latest.count() == blobs.get(i).count()) {
          blobs.set(i, new Blob(blobs.get(i).shape(), latest.values()));
        }
      }
      if (!blobs.isEmpty()) {
        layers.put(layer.getKey(), blobs);
      }
    }
    return new TrainedNet(spec, new Weights(trained.source(), layers));
  }
}
