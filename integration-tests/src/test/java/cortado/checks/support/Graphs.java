package cortado.checks.support;

import cortado.runtime.Storage;
import cortado.runtime.format.schema.Onnx.OnnxGraph;
import cortado.runtime.format.schema.Onnx.OnnxModel;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import cortado.runtime.format.schema.Onnx.OnnxPort;
import cortado.runtime.format.schema.Onnx.OnnxTensor;
import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;

/**
 * Writes ONNX models from a notation for tests. Statements end in semicolons:
 *
 * <ul>
 *   <li>{@code x: input 2 3} has those extents, of which 0 is free
 *   <li>{@code w: random 4 3} and {@code axes: ints 1 -1} are stored
 *   <li>{@code y: Gemm x w transB=1 alpha=0.5 pads=1,1, mode=TEXT} is a node, and the last one is
 *       the output
 * </ul>
 */
public final class Graphs {
  private Graphs() {}

  public static OnnxModel.Builder parse(int opset, String text) {
    OnnxModel.Builder model = OnnxModel.newBuilder().setIrVersion(8);
    model.addOperatorSetBuilder().setVersion(opset);
    OnnxGraph.Builder graph = model.getGraphBuilder().setName("test");
    for (String statement : text.split(";", -1)) {
      List<String> words = List.of(statement.strip().split(":? +"));
      List<String> rest = words.subList(2, words.size());
      String name = words.get(0);
      switch (words.get(1)) {
        case "input" -> {
          OnnxPort.Axes.Builder axes =
              graph
                  .addInputBuilder()
                  .setName(name)
                  .getTypeBuilder()
                  .getTensorBuilder()
                  .setElementType(1)
                  .getShapeBuilder();
          numbers(rest)
              .forEach(
                  extent ->
                      axes.addAxis(
                          extent == 0
                              ? OnnxPort.Axis.newBuilder().setSymbol("free")
                              : OnnxPort.Axis.newBuilder().setExtent(extent)));
        }
        case "ints" ->
            graph
                .addInitializerBuilder()
                .setName(name)
                .setElementType(7)
                .addDim(rest.size())
                .addAllLongs(numbers(rest));
        case "random" -> {
          OnnxTensor.Builder tensor =
              graph
                  .addInitializerBuilder()
                  .setName(name)
                  .setElementType(1)
                  .addAllDim(numbers(rest));
          new SplittableRandom(name.hashCode())
              .doubles(numbers(rest).stream().reduce(1L, (a, b) -> a * b), 0.2, 1)
              .forEach(value -> tensor.addFloats((float) value));
        }
        default -> {
          OnnxNode.Builder node = graph.addNodeBuilder().setOperator(words.get(1)).addOutput(name);
          rest.forEach(word -> add(node, word));
        }
      }
    }
    graph.addOutputBuilder().setName(graph.getNode(graph.getNodeCount() - 1).getOutput(0));
    return model;
  }

  public static Path write(Path file, OnnxModel.Builder model) {
    Storage.LOCAL.write(file.toString(), model.build().toByteArray());
    return file;
  }

  private static void add(OnnxNode.Builder node, String word) {
    String[] pair = word.split("=", 2);
    if (pair.length == 1) {
      node.addInput(word);
    } else if (pair[1].matches("[-\\d]+,[-\\d,]*")) {
      node.addAttributeBuilder()
          .setName(pair[0])
          .setKind(7)
          .addAllIntegers(numbers(List.of(pair[1].split(","))));
    } else if (pair[1].contains(".")) {
      node.addAttributeBuilder().setName(pair[0]).setKind(1).setNumber(Float.parseFloat(pair[1]));
    } else if (pair[1].matches("-?\\d+")) {
      node.addAttributeBuilder().setName(pair[0]).setKind(2).setInteger(Long.parseLong(pair[1]));
    } else {
      node.addAttributeBuilder().setName(pair[0]).setKind(3).setText(pair[1]);
    }
  }

  private static List<Long> numbers(List<String> words) {
    return words.stream().map(Long::valueOf).toList();
  }
}
