package cortado.runtime.layout;

import cortado.kernels.Shape;
import cortado.runtime.BadInputException;
import cortado.runtime.Blob;
import cortado.runtime.FloatSource;
import cortado.runtime.Weights;
import java.io.Serializable;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The layout of the flat weights. It is the same on every backend: each blob is in Caffe's order,
 * and the gaps between blobs hold zeros.
 */
public record ParameterTable(Map<String, List<Parameter>> layers, int size)
    implements Serializable {
  /** The flat weights, and the blobs that they come from or become. */
  private static final int COPIES = 2;

  /** Returns each parameter once, in the order of the buffer. */
  public List<Parameter> distinct() {
    Map<Integer, Parameter> byOffset = new TreeMap<>();
    layers
        .values()
        .forEach(parameters -> parameters.forEach(p -> byOffset.putIfAbsent(p.offset(), p)));
    return List.copyOf(byOffset.values());
  }

  /** Returns {@link #flat} as an array. */
  public float[] initial(Weights given, long seed) {
    requireRoom(size);
    return flat(given, seed).toArray();
  }

  /**
   * Returns a view of the given weights, by layer name, with the other layers drawn by their
   * initializers. A blob's draw depends only on the seed and its own name.
   */
  public FloatSource flat(Weights given, long seed) {
    Set<Integer> covered = covered(given);
    List<Parameter> fresh = distinct().stream().filter(p -> !covered.contains(p.offset())).toList();
    requireRoom(fresh.stream().mapToLong(Parameter::paddedCount).sum());
    Map<Integer, FloatSource> parts = new HashMap<>();
    for (Parameter p : fresh) {
      var random =
          new SplittableRandom(new SplittableRandom(seed).nextLong() + p.owner().hashCode());
      parts.put(p.offset(), FloatSource.of(p.initializer().fill(p.shape(), random)));
    }
    layers.forEach(
        (name, parameters) -> {
          List<Blob> blobs = matching(given, name, parameters);
          for (int i = 0; i < blobs.size(); i++) {
            if (blobs.get(i).shape().count() > 0) {
              parts.put(parameters.get(i).offset(), FloatSource.of(blobs.get(i)));
            }
          }
        });
    return FloatSource.placed(size, parts);
  }

  private static void requireRoom(long floats) {
    if (Float.BYTES * floats > Runtime.getRuntime().maxMemory() / COPIES) {
      throw new BadInputException(
          "the parameters take %d bytes, and the Java heap of %d bytes has to hold %d copies; expected a smaller net or a larger heap"
              .formatted(Float.BYTES * floats, Runtime.getRuntime().maxMemory(), COPIES));
    }
  }

  /** Refuses weights that leave a layer out or do not fit one. */
  public void requireComplete(Weights given) {
    List<String> missing = missingFrom(given);
    if (!missing.isEmpty()) {
      throw new BadInputException(
          "%s has no weights for the layers %s; those of its layers that the net does not use are %s"
              .formatted(
                  given.source(),
                  missing,
                  given.layers().keySet().stream()
                      .filter(name -> !layers.containsKey(name))
                      .toList()));
    }
    layers.forEach((name, parameters) -> matching(given, name, parameters));
  }

  /** Returns the layers with a parameter that neither they nor a layer that shares it are given. */
  public List<String> missingFrom(Weights given) {
    Set<Integer> covered = covered(given);
    return layers.entrySet().stream()
        .filter(layer -> !layer.getValue().stream().allMatch(p -> covered.contains(p.offset())))
        .map(Map.Entry::getKey)
        .toList();
  }

  /** Refuses flat weights that a step has left broken. */
  public void requireFinite(FloatSource flat) {
    for (Parameter p : distinct()) {
      flat.slice(p.offset(), p.shape().count())
          .forEachPiece(
              (at, values, count) -> {
                for (int i = 0; i < count; i++) {
                  if (!Float.isFinite(values[i])) {
                    throw new BadInputException(
                        "parameter %s is not finite after the last step. Lower learningRate or scale the inputs"
                            .formatted(p.owner()));
                  }
                }
              });
    }
  }

  public Weights weights(String source, float[] flat) {
    return weights(source, FloatSource.of(flat));
  }

  public Weights weights(String source, FloatSource flat) {
    return weights(source, p -> p.in(flat));
  }

  /** Likewise, with the large blobs outside the heap. */
  public Weights weightsOffHeap(String source, FloatSource flat) {
    return weights(source, p -> flat.slice(p.offset(), p.shape().count()).toOffHeap(p.shape()));
  }

  private Weights weights(String source, Function<Parameter, Blob> values) {
    Map<String, List<Blob>> blobs = new LinkedHashMap<>();
    layers.forEach((name, parameters) -> blobs.put(name, parameters.stream().map(values).toList()));
    return new Weights(source, blobs);
  }

  private Set<Integer> covered(Weights given) {
    return given.layers().keySet().stream()
        .flatMap(name -> layers.getOrDefault(name, List.of()).stream())
        .map(Parameter::offset)
        .collect(Collectors.toSet());
  }

  /** Returns a layer's given blobs, if any, having checked their shapes. */
  private static List<Blob> matching(Weights given, String layer, List<Parameter> parameters) {
    List<Blob> blobs = given.layers().getOrDefault(layer, List.of());
    List<Shape> found = blobs.stream().map(Blob::shape).toList();
    List<Shape> wanted = parameters.stream().map(Parameter::shape).toList();
    if (!found.isEmpty()
        && (found.size() != wanted.size()
            || !IntStream.range(0, found.size())
                .allMatch(i -> fits(found.get(i), wanted.get(i))))) {
      throw new BadInputException(
          "%s: layer \"%s\" has blobs of shapes %s; expected %s"
              .formatted(given.source(), layer, found, wanted));
    }
    return blobs;
  }

  /** Old files pad every shape to four axes with leading ones. */
  private static boolean fits(Shape found, Shape wanted) {
    return found.equals(wanted)
        || (found.count() == 1 && wanted.count() == 1)
        || (wanted.rank() < 4 && found.equals(Shape.ones(4 - wanted.rank()).concat(wanted)));
  }
}
