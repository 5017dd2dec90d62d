package cortado.checks.support;

import static org.assertj.core.api.Assertions.assertThat;

import ai.onnxruntime.OnnxJavaType;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtLoggingLevel;
import ai.onnxruntime.OrtSession;
import cortado.kernels.DataType;
import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.Weights;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.Blueprints;
import cortado.runtime.plan.Blueprint;
import java.nio.FloatBuffer;
import java.nio.LongBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/** Runs a forward pass on Cortado and on ONNX Runtime. */
public final class Engines {
  public static final double TOLERANCE = 1e-4;

  private Engines() {}

  /** Returns the net's predictions by name. */
  public static Map<String, Blob> cortado(
      String device, TrainedNet trained, Map<String, Blob> inputs) {
    return cortado(
        device, Blueprints.scoring(trained.spec(), List.of()), trained.weights(), inputs);
  }

  public static Map<String, Blob> cortado(
      String name, Blueprint blueprint, Weights given, Map<String, Blob> inputs) {
    Map<String, Literal> fed = new HashMap<>();
    inputs.forEach((input, blob) -> fed.put(input, Literal.of(blob.values(), blob.shape())));
    Map<String, Blob> outputs = new LinkedHashMap<>();
    try (var net = new LoadedNet(name, blueprint, given)) {
      net.forward(fed)
          .forEach((output, got) -> outputs.put(output, new Blob(got.shape(), got.floats())));
    }
    return outputs;
  }

  /**
   * An input is a Blob, a Literal or an array. Those that the model does not have are left out, and
   * so are outputs of strings.
   */
  public static Map<String, Blob> onnxRuntime(Path model, Map<String, ?> inputs) {
    return onnxRuntime(model, List.of(inputs)).get(0);
  }

  /** Loads the model once for several batches. */
  public static List<Map<String, Blob>> onnxRuntime(
      Path model, List<? extends Map<String, ?>> batches) {
    OrtEnvironment environment =
        OrtEnvironment.getEnvironment(OrtLoggingLevel.ORT_LOGGING_LEVEL_ERROR);
    try (var options = new OrtSession.SessionOptions()) {
      environment.setTelemetry(false);
      options.setIntraOpNumThreads(1);
      options.addConfigEntry("session.strict_shape_type_inference", "1");
      try (OrtSession session = environment.createSession(model.toString(), options)) {
        List<Map<String, Blob>> results = new ArrayList<>();
        for (Map<String, ?> inputs : batches) {
          results.add(run(environment, session, inputs));
        }
        return results;
      }
    } catch (OrtException e) {
      throw new AssertionError(model + ": " + e.getMessage(), e);
    }
  }

  private static Map<String, Blob> run(
      OrtEnvironment environment, OrtSession session, Map<String, ?> inputs) throws OrtException {
    Map<String, OnnxTensor> fed = new HashMap<>();
    try {
      for (String name : session.getInputNames()) {
        Object input =
            inputs.get(name) instanceof Blob blob
                ? Literal.of(blob.values(), blob.shape())
                : inputs.get(name);
        fed.put(
            name,
            input instanceof Literal literal
                ? tensor(environment, literal)
                : OnnxTensor.createTensor(environment, input));
      }
      Map<String, Blob> outputs = new LinkedHashMap<>();
      try (OrtSession.Result result = session.run(fed)) {
        for (var output : result) {
          OnnxTensor tensor = (OnnxTensor) output.getValue();
          if (tensor.getInfo().type != OnnxJavaType.STRING) {
            outputs.put(output.getKey(), blob(tensor));
          }
        }
      }
      return outputs;
    } finally {
      fed.values().forEach(OnnxTensor::close);
    }
  }

  /** Integers become int64. */
  private static OnnxTensor tensor(OrtEnvironment environment, Literal values) throws OrtException {
    long[] dims = IntStream.of(values.shape().dims()).asLongStream().toArray();
    return values.type() == DataType.FLOAT32
        ? OnnxTensor.createTensor(environment, FloatBuffer.wrap(values.floats()), dims)
        : OnnxTensor.createTensor(
            environment,
            LongBuffer.wrap(IntStream.of(values.ints()).asLongStream().toArray()),
            dims);
  }

  /** Compares outputs in their order, and returns the largest difference. */
  public static double assertAgree(Map<String, Blob> got, Map<String, Blob> expected) {
    assertThat(got).hasSameSizeAs(expected).isNotEmpty();
    Iterator<Blob> each = got.values().iterator();
    double largest = 0;
    for (Map.Entry<String, Blob> want : expected.entrySet()) {
      Blob have = each.next();
      assertThat(have.shape()).as(want.getKey()).isEqualTo(want.getValue().shape());
      for (int i = 0; i < have.values().length; i++) {
        largest = Math.max(largest, Math.abs(have.values()[i] - want.getValue().values()[i]));
      }
      assertThat(largest)
          .as("the largest difference in " + want.getKey())
          .isNotNaN()
          .isLessThanOrEqualTo(TOLERANCE);
    }
    return largest;
  }

  public static Blob gaussian(long seed, Shape shape) {
    var random = new SplittableRandom(seed);
    Blob blob = Blob.zeros(shape);
    for (int i = 0; i < shape.count(); i++) {
      blob.values()[i] = (float) random.nextGaussian();
    }
    return blob;
  }

  /** Doubles are times in seconds. A float cannot hold those, so it gets only the time of day. */
  private static Blob blob(OnnxTensor tensor) {
    Blob blob = Blob.zeros(Shape.checked(tensor.getInfo().getShape()));
    FloatBuffer floats = tensor.getFloatBuffer();
    var longs = tensor.getLongBuffer();
    var doubles = tensor.getDoubleBuffer();
    for (int i = 0; i < blob.values().length; i++) {
      blob.values()[i] =
          floats != null
              ? floats.get(i)
              : doubles != null ? (float) (doubles.get(i) % 86_400) : (float) longs.get(i);
    }
    return blob;
  }
}
