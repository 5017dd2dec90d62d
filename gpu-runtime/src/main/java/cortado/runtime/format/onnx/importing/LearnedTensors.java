package cortado.runtime.format.onnx.importing;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Shape;
import cortado.runtime.format.onnx.Dataflow;
import cortado.runtime.format.onnx.OnnxNet;
import cortado.runtime.format.onnx.file.ModuleNames;
import cortado.runtime.format.onnx.file.Nodes;
import cortado.runtime.format.onnx.file.Tensors;
import cortado.runtime.format.onnx.operators.Operators;
import cortado.runtime.format.schema.Onnx.OnnxEntry;
import cortado.runtime.format.schema.Onnx.OnnxGraph;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import cortado.runtime.format.schema.Onnx.OnnxPort;
import cortado.runtime.format.schema.Onnx.OnnxTensor;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntToDoubleFunction;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Decides which stored tensors a fit changes. ONNX does not say, so this goes by the exporter's
 * notes where there are any, and otherwise by where a tensor is used and what it is called.
 */
final class LearnedTensors {
  /** The inputs of each operator that are its weights. */
  private static final Map<String, Set<Integer>> WEIGHTS = new HashMap<>();

  static {
    Stream.of(
            "Conv",
            "ConvTranspose",
            "BatchNormalization",
            "LayerNormalization",
            "InstanceNormalization",
            "GroupNormalization")
        .forEach(operator -> WEIGHTS.put(operator, Set.of(1, 2)));
    Stream.of("PRelu", "RMSNormalization").forEach(operator -> WEIGHTS.put(operator, Set.of(1)));
    Stream.of("Gemm", "MatMul", "Einsum")
        .forEach(operator -> WEIGHTS.put(operator, Set.of(0, 1, 2)));
    Stream.of("LSTM", "GRU", "RNN").forEach(operator -> WEIGHTS.put(operator, Set.of(1, 2, 3, 7)));
  }

  private static final String SIGNATURE = "pkg.torch.export.ExportedProgram.graph_signature";
  private static final String FOLDED = "pkg.onnxscript.optimizer.folded_from";
  private static final Pattern DECLARED =
      Pattern.compile("(PARAMETER|BUFFER|CONSTANT_TENSOR) target='([^']*)'");

  private static final Pattern FIXED = Pattern.compile(".+\\.fixed_\\w+");

  /** What buffers are usually called, as a word of a name's last part. */
  private static final Pattern BUFFER =
      word(
          "means?|std|stddev|var|variance|mu|sigma|mask|pe|freqs?|sin|cos|offsets|factors|divisors|thresholds|anchors?|strides?|grid|eps|epsilon|number|window");

  /** Likewise for parameters. TensorFlow's variables are known by how they are read. */
  private static final Pattern PARAMETER =
      word(
          "weights?|bias|biases|[wWb]|kernel|gamma|beta|tokens?|embed|embeddings?|cls|query|queries|prototypes|layer_scale|ReadVariableOp(_\\d+)?(/resource)?");

  /** What exporters call constants and the results of folding. */
  private static final Pattern MADE_UP =
      Pattern.compile(
          "[^.]*_+\\d+|\\d+|.*[/:].*|_.*|scalar_tensor.*|convert_element_type.*|(expand|view|unsqueeze|add|mul|div|sub|neg|cat|stack|permute"
              + "|transpose|repeat|clone|zeros|ones|full|where|triu|tril|arange|select|slice|exp|sqrt|rsqrt|pow|masked_fill|unity)");

  private final Dataflow flow;
  private final Map<String, Boolean> declared = new HashMap<>();
  private final Set<String> structural = new HashSet<>();
  private final Set<String> firstFactors = new HashSet<>();
  private final Map<String, OnnxNode> operands = new HashMap<>();

  private LearnedTensors(Dataflow flow) {
    this.flow = flow;
  }

  private static Pattern word(String words) {
    return Pattern.compile("(.*[._/])?(" + words + ")(\\d*|[_:][^./]*)");
  }

  /**
   * Returns the names of the learned tensors. {@code original} is the graph before any pass, which
   * still has the exporter's notes.
   */
  static Set<String> of(Dataflow flow, OnnxGraph original) {
    var tensors = new LearnedTensors(flow);
    for (OnnxEntry note : original.getMetadataList()) {
      if (note.getKey().equals(OnnxNet.LEARNED)) {
        return Set.copyOf(note.getValue().lines().toList());
      }
      if (note.getKey().equals(SIGNATURE)) {
        DECLARED
            .matcher(note.getValue())
            .results()
            .forEach(
                each -> tensors.declared.put(each.group(2), each.group(1).equals("PARAMETER")));
      }
    }
    original.getValueList().forEach(tensors::declareFolded);
    return tensors.learned();
  }

  /** What the optimiser has made of a parameter is learned in its place. */
  private void declareFolded(OnnxPort value) {
    if (value.getMetadataList().stream()
        .filter(note -> note.getKey().equals(FOLDED))
        .flatMap(note -> Stream.of(note.getValue().split("'", -1)))
        .anyMatch(source -> declared.getOrDefault(source, false))) {
      declared.putIfAbsent(value.getName(), true);
    }
  }

  private Set<String> learned() {
    for (OnnxNode node : flow.nodes()) {
      noteBodies(node);
      if (Nodes.is(node, "MatMul")) {
        firstFactors.addAll(sources(node.getInput(0)));
      }
      for (int i = 0; i < node.getInputCount(); i++) {
        if (holdsWeights(node, i)) {
          sources(node.getInput(i))
              .forEach(
                  name -> {
                    if (node.getInputList().contains(name) || count(name) > 1) {
                      structural.add(name);
                    }
                  });
        } else if (flow.isComputed(node)
            && Nodes.is(node, "Add", "Sub", "Mul", "Div", "Pow", "Concat", "Where", "Sum")) {
          sources(node.getInput(i)).forEach(name -> operands.put(name, node));
        }
      }
    }
    Set<String> learned = new HashSet<>();
    for (OnnxTensor tensor : flow.model().getGraph().getInitializerList()) {
      if (Tensors.holdsFloats(tensor) && count(tensor.getName()) > 0 && isLearned(tensor)) {
        learned.add(tensor.getName());
      }
    }
    if (declared.isEmpty()) {
      learned.addAll(between(learned));
    }
    return learned;
  }

  /** A branch or a loop reads its weights from around it, or a loop gets them as inputs. */
  private void noteBodies(OnnxNode node) {
    for (OnnxGraph body :
        flow.isComputed(node) ? Nodes.bodies(node).toList() : List.<OnnxGraph>of()) {
      Nodes.reads(node).forEach(read -> sources(read).forEach(name -> operands.put(name, node)));
      Map<String, String> passed = new HashMap<>();
      for (int i = 0; i < Math.min(body.getInputCount(), node.getInputCount()); i++) {
        passed.put(body.getInput(i).getName(), node.getInput(i));
      }
      for (OnnxNode inner : Nodes.deep(body.getNodeList()).toList()) {
        // A first factor is the loop's state, of which the loop's input is only the start.
        for (int i = 1; i < inner.getInputCount(); i++) {
          if (WEIGHTS.getOrDefault(Nodes.operator(inner), Set.of()).contains(i)) {
            sources(passed.getOrDefault(inner.getInput(i), inner.getInput(i))).stream()
                .filter(name -> count(name) > 1)
                .forEach(structural::add);
          }
        }
      }
    }
  }

  private boolean holdsWeights(OnnxNode node, int input) {
    if (Nodes.is(node, "Gather")) {
      return input == 0
          && flow.stored(node, 0).filter(table -> table.getDimCount() > 1).isPresent()
          && flow.isComputed(node);
    }
    if (Nodes.is(node, "Add") && node.getInputCount() == 2) {
      boolean vector =
          flow.stored(node, input)
              .filter(bias -> bias.getDimCount() > 0 && Tensors.shape(bias).squeezed().rank() < 2)
              .isPresent();
      return vector
          && flow.producer(node.getInput(1 - input))
              .filter(
                  before ->
                      Nodes.is(before, "MatMul", "Conv", "ConvTranspose")
                          && before.getInputCount() == 2
                          && !flow.isComputed(before.getInput(1)))
              .isPresent();
    }
    return WEIGHTS.getOrDefault(Nodes.operator(node), Set.of()).contains(input);
  }

  /** Returns the stored tensors whose values a value that is not computed comes from. */
  private Set<String> sources(String value) {
    Set<String> seen = new HashSet<>();
    Deque<String> open = new ArrayDeque<>(List.of(value));
    while (!open.isEmpty()) {
      String name = open.pop();
      if (!flow.isComputed(name) && seen.add(name)) {
        flow.producer(name).ifPresent(node -> open.addAll(Operators.valueInputs(node)));
      }
    }
    seen.removeIf(name -> flow.stored(name).filter(Tensors::holdsFloats).isEmpty());
    return seen;
  }

  private int count(String name) {
    return Tensors.shape(flow.stored(name).orElseThrow()).count();
  }

  private boolean isLearned(OnnxTensor tensor) {
    String name = tensor.getName();
    if (declared.containsKey(name)) {
      return declared.get(name);
    }
    boolean madeUp = MADE_UP.matcher(name).matches() && !name.contains("ReadVariableOp");
    if (FIXED.matcher(name).matches()
        || (!madeUp && ModuleNames.ofParameter(name).isEmpty() && BUFFER.matcher(name).matches())) {
      return false;
    }
    if (ModuleNames.ofParameter(name).isPresent() && declared.isEmpty()) {
      return true;
    }
    if (structural.contains(name)) {
      return !(madeUp || !declared.isEmpty())
          || !(standsForNothing(tensor) || isFrequencies(tensor));
    }
    return declared.isEmpty()
        && operands.containsKey(name)
        && !madeUp
        && PARAMETER.matcher(name).matches();
  }

  /**
   * Rotary embeddings multiply a column of frequencies, which folding renames, by the positions.
   */
  private boolean isFrequencies(OnnxTensor tensor) {
    Shape shape = Tensors.shape(tensor);
    return firstFactors.contains(tensor.getName())
        && shape.rank() > 1
        && shape.dim(shape.rank() - 1) == 1;
  }

  /** Exporters write ones for a scale and zeros for a bias that a module does not have. */
  static boolean standsForNothing(OnnxTensor tensor) {
    IntToDoubleFunction values = Tensors.values(tensor);
    double first = values.applyAsDouble(0);
    return (first == 0 || first == 1)
        && IntStream.range(0, Tensors.shape(tensor).count())
            .allMatch(i -> values.applyAsDouble(i) == first);
  }

  /**
   * Returns the tensors that are no buffers by their names, and are used after one layer that
   * learns and before another. The scaling of inputs and of targets lies outside.
   */
  private List<String> between(Set<String> learned) {
    Predicate<OnnxNode> learns =
        node ->
            flow.isComputed(node)
                && flow.prelude(node).stored().stream()
                    .map(OnnxTensor::getName)
                    .anyMatch(learned::contains);
    List<OnnxNode> nodes = flow.nodes();
    Set<String> after = new HashSet<>();
    Set<String> before = new HashSet<>();
    for (int i = 0; i < nodes.size(); i++) {
      OnnxNode early = nodes.get(i);
      OnnxNode late = nodes.get(nodes.size() - 1 - i);
      if (early.getInputList().stream().anyMatch(after::contains) || learns.test(early)) {
        after.addAll(Nodes.outputs(early));
      }
      if (late.getOutputList().stream().anyMatch(before::contains) || learns.test(late)) {
        before.addAll(Nodes.reads(late));
      }
    }
    return operands.keySet().stream()
        .filter(
            name ->
                MADE_UP.matcher(name).matches()
                    ? looksLearned(name)
                    : !BUFFER.matcher(name).matches() && !FIXED.matcher(name).matches())
        .filter(name -> count(name) > 0 && isFinite(flow.stored(name).orElseThrow()))
        .filter(
            name ->
                Nodes.outputs(requireNonNull(operands.get(name))).stream()
                    .anyMatch(y -> after.contains(y) && before.contains(y)))
        .toList();
  }

  /**
   * A folded tensor has lost its name. Masks and tables of sines hold an exact 0 or 1, as no
   * trained one does.
   */
  private boolean looksLearned(String name) {
    IntToDoubleFunction values = Tensors.values(flow.stored(name).orElseThrow());
    return !name.startsWith(Cleanup.CONSTANT)
        && count(name) > 1
        && IntStream.range(0, count(name))
            .mapToDouble(values)
            .noneMatch(value -> value == 0 || value == 1);
  }

  static boolean isFinite(OnnxTensor tensor) {
    return IntStream.range(0, Tensors.shape(tensor).count())
        .mapToDouble(Tensors.values(tensor))
        .allMatch(Double::isFinite);
  }
}
