package cortado.runtime.model;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.Weights;
import cortado.runtime.format.caffe.CaffeNetBuilder;
import cortado.runtime.format.caffe.LayerSpec;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Piecewise-linear embeddings of numbers (Gorishniy et al., 2022): each feature gets a few learned
 * functions that are straight between its edges. They give a net the sharp thresholds of trees.
 *
 * <p>Each bin is a ramp from 0 to 1 that rises away from the feature's centre, so all are 0 there,
 * and a function is a weighted sum of its feature's ramps.
 *
 * @param edges for each feature, rising scaled values, of which one is 0
 */
public record Bins(List<double[]> edges) {
  private static final String STARTS = "bins/starts";
  private static final String SLOPES = "bins/slopes";
  private static final int FUNCTIONS = 4;

  /** A ramp has few rows, so its weights learn more slowly than the others. */
  private static final double RATE = 0.5;

  /** Returns bins in the shape of those that some weights have, which then take their place. */
  public static Optional<Bins> shapedLike(Weights given) {
    return Optional.ofNullable(given.layers().get(STARTS))
        .map(blobs -> blobs.get(0).shape())
        .map(shape -> new Bins(Collections.nCopies(shape.dim(0), new double[shape.dim(1) + 1])));
  }

  /** Returns the most bins that a feature has. */
  public int count() {
    return edges.stream().mapToInt(each -> each.length - 1).max().orElse(0);
  }

  /** Returns the number of values that the layers give. */
  int size() {
    return edges.size() * FUNCTIONS;
  }

  /** Adds the layers that read the scaled features {@code x}, and returns the last. */
  String addTo(CaffeNetBuilder net, Map<String, List<Blob>> weights, String x) {
    int features = edges.size();
    int count = count();
    Blob starts = Blob.zeros(Shape.of(features, count));
    Blob slopes = Blob.zeros(starts.shape());
    for (int feature = 0; feature < features; feature++) {
      double[] own = edges.get(feature);
      for (int bin = 0; bin + 1 < own.length; bin++) {
        double start = own[bin] < 0 ? own[bin + 1] : own[bin];
        double end = own[bin] < 0 ? own[bin] : own[bin + 1];
        starts.values()[feature * count + bin] = (float) -start;
        slopes.values()[feature * count + bin] = end == start ? 0 : (float) (1 / (end - start));
      }
    }
    weights.put(STARTS, List.of(starts));
    weights.put(SLOPES, List.of(slopes));
    String y = net.add("bins/column", LayerSpec.reshape(features, 1), x);
    y = net.add("bins/copies", LayerSpec.tile(2, count), y);
    y = net.add(STARTS, LayerSpec.BIAS.perElement().frozen(1), y);
    y = net.add(SLOPES, LayerSpec.SCALE.perElement().frozen(1), y);
    y = net.add("bins/ramps", LayerSpec.clip(0, 1), y);
    // A convolution in groups is Caffe's only way to give each feature a matrix of its own.
    y = net.add("bins/channels", LayerSpec.reshape(features * count, 1, 1), y);
    LayerSpec sums = LayerSpec.convolution(1, size()).groups(features).withoutBias();
    y =
        net.add(
            "bins/embedding", sums.gaussian(0).factors(RATE, PerceptronInputs.EMBEDDING_DECAY), y);
    return net.add("bins/flat", LayerSpec.FLATTEN, y);
  }
}
