package cortado.runtime.format.onnx;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.Weights;
import cortado.runtime.format.onnx.file.Tensors;
import cortado.runtime.format.schema.Onnx.OnnxGraph;
import cortado.runtime.format.schema.Onnx.OnnxModel;
import cortado.runtime.format.schema.Onnx.OnnxTensor;
import cortado.runtime.graph.Node;
import cortado.runtime.nn.BatchNormalization;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Maps between a graph's placeholders, which go by their tensors' names, and its layers' weights.
 */
record Placeholders(Dataflow flow, List<Node> layers) {
  Map<String, List<Blob>> byLayer(Function<String, Blob> valuesOf) {
    Map<String, List<Blob>> weights = new LinkedHashMap<>();
    for (Node node : layers) {
      if (node.layer() instanceof BatchNormStatistics statistics) {
        IntFunction<Blob> input = i -> valuesOf.apply(statistics.node().getInput(i));
        weights.put(
            node.name(),
            BatchNormStatistics.sums(
                statistics.node(),
                input.apply(BatchNormStatistics.MEAN),
                input.apply(BatchNormStatistics.VARIANCE)));
      } else if (node.layer() instanceof OnnxLayer layer) {
        weights.put(
            node.name(),
            OnnxLayer.parameters(flow, layer.node()).stream()
                .map(OnnxTensor::getName)
                .map(valuesOf)
                .toList());
      }
    }
    weights.values().removeIf(List::isEmpty);
    return weights;
  }

  OnnxModel filled(Weights weights) {
    Map<String, Blob> values = new HashMap<>();
    for (Node node : layers) {
      List<Blob> blobs = weights.layers().getOrDefault(node.name(), List.of());
      if (node.layer() instanceof BatchNormStatistics statistics && !blobs.isEmpty()) {
        List<Blob> averages = BatchNormalization.averages(blobs);
        values.put(statistics.node().getInput(BatchNormStatistics.MEAN), averages.get(0));
        values.put(statistics.node().getInput(BatchNormStatistics.VARIANCE), averages.get(1));
      } else if (node.layer() instanceof OnnxLayer layer) {
        List<OnnxTensor> own = OnnxLayer.parameters(flow, layer.node());
        IntStream.range(0, Math.min(own.size(), blobs.size()))
            .forEach(i -> values.put(own.get(i).getName(), blobs.get(i)));
      }
    }
    OnnxModel.Builder model = flow.model().toBuilder().clearMetadata();
    OnnxGraph.Builder graph = model.getGraphBuilder().clearInitializer();
    List<String> learned = new ArrayList<>();
    for (OnnxTensor tensor : flow.model().getGraph().getInitializerList()) {
      Shape shape = Tensors.shape(tensor);
      Blob given = values.get(tensor.getName());
      graph.addInitializer(
          ParameterKind.of(tensor) == null
              ? tensor
              : Tensors.floats(
                  tensor.getName(),
                  given == null ? Blob.zeros(shape) : new Blob(shape, given.values())));
      if (ParameterKind.of(tensor) == ParameterKind.LEARNED) {
        learned.add(tensor.getName());
      }
    }
    graph.addMetadataBuilder().setKey(OnnxNet.LEARNED).setValue(String.join("\n", learned));
    return model.build();
  }
}
