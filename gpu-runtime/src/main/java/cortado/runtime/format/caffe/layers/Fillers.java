package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.format.schema.Caffe.FillerParameter;
import cortado.runtime.graph.Initializer;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** Caffe's rules for a parameter's first values. */
final class Fillers {
  private static final List<String> TYPES =
      List.of("constant", "uniform", "gaussian", "xavier", "msra", "positive_unitball", "bilinear");

  /** A filler as the planner takes it. */
  record Filler(FillerParameter options) implements Initializer {
    @Override
    public float[] fill(Shape shape, SplittableRandom random) {
      return Fillers.fill(options, shape, random);
    }

    @Override
    public void check(Shape shape) {
      Fillers.check(options, shape);
    }
  }

  private Fillers() {}

  static FillerParameter constant(float value) {
    return FillerParameter.newBuilder().setValue(value).build();
  }

  /** Uniform within a limit of 0. */
  static FillerParameter uniform(double limit) {
    return FillerParameter.newBuilder()
        .setType("uniform")
        .setMin((float) -limit)
        .setMax((float) limit)
        .build();
  }

  static FillerParameter gaussian(float deviation) {
    return FillerParameter.newBuilder().setType("gaussian").setStd(deviation).build();
  }

  /** Throws {@link IllegalArgumentException} if the filler cannot fill that shape. */
  static void check(FillerParameter filler, Shape shape) {
    String type = filler.getType();
    String problem = null;
    if (!TYPES.contains(type)) {
      problem = "unknown filler \"" + type + "\"; expected one of " + String.join(", ", TYPES);
    } else if (filler.getSparse() < -1 || (filler.getSparse() >= 0 && !type.equals("gaussian"))) {
      problem =
          "the "
              + type
              + " filler has sparse: "
              + filler.getSparse()
              + "; expected a gaussian filler and 0 or more";
    } else if (type.equals("uniform") && !(filler.getMin() <= filler.getMax())) {
      problem =
          "the uniform filler has min "
              + filler.getMin()
              + "; expected at most its max, "
              + filler.getMax();
    } else if (type.equals("gaussian") && !(filler.getStd() >= 0)) {
      problem = "the gaussian filler has std " + filler.getStd() + "; expected 0 or more";
    } else if (type.equals("bilinear") && (shape.rank() != 4 || shape.dim(2) != shape.dim(3))) {
      problem =
          "the bilinear filler got shape " + shape + "; expected four axes, the last two equal";
    }
    if (problem != null) {
      throw new IllegalArgumentException(problem);
    }
  }

  static float[] fill(FillerParameter filler, Shape shape, SplittableRandom random) {
    int outputs = outputs(shape);
    double fan = fan(filler, shape);
    IntToDoubleFunction valueAt =
        switch (filler.getType()) {
          case "uniform" ->
              i -> filler.getMin() + (filler.getMax() - filler.getMin()) * random.nextDouble();
          case "gaussian" ->
              i ->
                  filler.getSparse() >= 0 && random.nextInt(outputs) >= filler.getSparse()
                      ? 0
                      : filler.getMean() + filler.getStd() * random.nextGaussian();
          case "xavier" -> i -> Math.sqrt(3 / fan) * (2 * random.nextDouble() - 1);
          case "msra" -> i -> Math.sqrt(2 / fan) * random.nextGaussian();
          case "positive_unitball" -> i -> 1 - random.nextDouble();
          case "bilinear" -> i -> tent(i, shape.dim(3)) * tent(i / shape.dim(3), shape.dim(3));
          default -> i -> filler.getValue();
        };
    float[] values = Blob.of(shape, valueAt).values();
    if (filler.getType().equals("positive_unitball")) {
      normaliseRows(values, values.length / outputs);
    }
    return values;
  }

  /** Returns the extent of the first axis, which fillers take for the number of outputs. */
  static int outputs(Shape shape) {
    return shape.rank() > 0 ? shape.dim(0) : 1;
  }

  static double fan(FillerParameter filler, Shape shape) {
    double in = (double) shape.count() / outputs(shape);
    double out = (double) shape.count() / (shape.rank() > 1 ? shape.dim(1) : 1);
    return switch (filler.getVarianceNorm()) {
      case FAN_IN -> in;
      case FAN_OUT -> out;
      case AVERAGE -> (in + out) / 2;
    };
  }

  /** Linear interpolation's weight, for upsampling by half the kernel's size, rounded up. */
  private static double tent(int index, int size) {
    return 1 - Math.abs(index % size - (size - 1) / 2.0) / Math.ceil(size / 2.0);
  }

  private static void normaliseRows(float[] values, int width) {
    for (int start = 0; start < values.length; start += width) {
      double sum = IntStream.range(start, start + width).mapToDouble(i -> values[i]).sum();
      for (int i = start; i < start + width; i++) {
        values[i] = (float) (values[i] / sum);
      }
    }
  }
}
