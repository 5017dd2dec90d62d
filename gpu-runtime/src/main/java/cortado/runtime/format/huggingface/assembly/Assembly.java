package cortado.runtime.format.huggingface.assembly;

import cortado.runtime.format.huggingface.blocks.Block;
import cortado.runtime.format.huggingface.blocks.DropPath;
import cortado.runtime.format.huggingface.blocks.LayerNormalization;
import cortado.runtime.format.huggingface.blocks.Linear;
import cortado.runtime.format.huggingface.blocks.MultiHeadAttention;
import cortado.runtime.format.huggingface.blocks.Nonlinearity;
import cortado.runtime.format.huggingface.blocks.RandomDrop;
import cortado.runtime.format.huggingface.blocks.Residual;
import cortado.runtime.format.huggingface.blocks.TokenInput;
import cortado.runtime.format.huggingface.blocks.TokenPooling;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Input;
import cortado.runtime.graph.Layer;
import cortado.runtime.graph.Node;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Builds a graph from blocks. A node with weights has the name of its module in {@code
 * transformers}. All nodes belong to the base, which a fit may freeze, until {@link #startHead}.
 */
public final class Assembly {
  private final String source;
  private final TuningOptions options;
  private final float deviation;
  private final List<Node> nodes = new ArrayList<>();
  private boolean inBase = true;

  /** New weights are drawn with the standard deviation {@code deviation}. */
  public Assembly(String source, TuningOptions options, float deviation) {
    this.source = source;
    this.options = options;
    this.deviation = deviation;
  }

  /** Adds an input, which has to be {@link Exportable} too. */
  public Hidden input(String name, Input input, int width) {
    return new Hidden(append(name, input, false), width);
  }

  /** Adds the input of a text model. */
  public Hidden tokens(boolean hasTypes) {
    Hidden tokens = input(TokenInput.NAME, new TokenInput(hasTypes), 2);
    return options.pairs() ? add("pairs", new PairSplit(), tokens) : tokens;
  }

  public Hidden add(String name, Block block, Hidden... inputs) {
    boolean frozen = inBase && (options.frozenBase() || options.loraRank() > 0);
    return new Hidden(
        append(name, block, frozen, inputs),
        block.width(inputs.length == 0 ? 0 : inputs[0].width()));
  }

  public void startHead() {
    inBase = false;
  }

  public Hidden linear(String name, Hidden x, int outputs) {
    return linear(name, x, outputs, true);
  }

  public Hidden linear(String name, Hidden x, int outputs, boolean bias) {
    return linear(name, x, new Linear(List.of(name), x.width(), outputs, bias, deviation));
  }

  private Hidden linear(String name, Hidden x, Linear linear) {
    Hidden y = add(name, linear, x);
    return inBase && options.loraRank() > 0
        ? new Hidden(
            append(name + Lora.SUFFIX, new Lora(linear, options.loraRank()), false, x, y),
            y.width())
        : y;
  }

  /**
   * Adds the queries, keys and values as one product, and the attention. The dense layer after it
   * is left to the caller.
   *
   * @param projections the three modules' names within {@code name}
   * @param positionBias nothing, or the output of a {@link RelativeBias}
   */
  public Hidden selfAttention(
      String name,
      Hidden x,
      List<String> projections,
      boolean bias,
      int heads,
      float dropout,
      Hidden... positionBias) {
    List<String> modules = projections.stream().map(part -> name + "." + part).toList();
    Hidden qkv =
        linear(name + ".qkv", x, new Linear(modules, x.width(), 3 * x.width(), bias, deviation));
    return add(
        name,
        new MultiHeadAttention(heads, x.width() / heads, drops() ? dropout : 0),
        Stream.concat(Stream.of(qkv), Stream.of(positionBias)).toArray(Hidden[]::new));
  }

  public Hidden layerNorm(String name, Hidden x, float epsilon) {
    return add(name, new LayerNormalization(x.width(), epsilon), x);
  }

  public Hidden activation(Hidden x, Nonlinearity function) {
    return function == Nonlinearity.IDENTITY ? x : add(after(x, "activation"), function, x);
  }

  public Hidden dropout(Hidden x, float ratio) {
    return ratio > 0 && drops() ? add(after(x, "dropout"), new RandomDrop(ratio), x) : x;
  }

  /** Drops a whole row's branch at a time. */
  public Hidden dropPath(Hidden x, float ratio) {
    return ratio > 0 && drops() ? add(after(x, "drop_path"), new DropPath(ratio), x) : x;
  }

  public Hidden sum(Hidden x, Hidden residual) {
    return add(after(x, "sum"), new Residual(), x, residual);
  }

  /** Turns each row's tokens into one vector for each mode, side by side. */
  public Hidden pool(Hidden tokens, TokenPooling.Mode... modes) {
    return add(after(tokens, "pooled"), new TokenPooling(List.of(modes)), tokens);
  }

  /** Returns the nodes so far. */
  public List<Node> nodes() {
    return List.copyOf(nodes);
  }

  /** Gives the last node's output another name, and returns it. */
  public Hidden result(String name, int width) {
    Node last = nodes.remove(nodes.size() - 1);
    var edge = new Edge(name, last.index(), 0);
    nodes.add(
        new Node(
            last.index(),
            last.name(),
            source,
            last.layer(),
            last.inputs(),
            List.of(edge),
            last.rateFactor()));
    return new Hidden(edge, width);
  }

  /** Adds how well each pair's first text matches each second text, and the right answers. */
  public List<Edge> inBatchScores(Hidden embeddings) {
    var tokens = new Hidden(nodes.get(1).outputs().get(0), 2);
    Hidden fingerprints = add("fingerprints", new Fingerprints(), tokens);
    Hidden scores = add("similarities", new InBatchScores(), embeddings, fingerprints);
    return List.of(scores.edge(), add("matches", new InBatchScores.Answers(), scores).edge());
  }

  /** A base that learns nothing gives the features that it will give in scoring. */
  private boolean drops() {
    return options.dropout() && !(inBase && options.frozenBase() && options.loraRank() == 0);
  }

  private static String after(Hidden x, String step) {
    return x.edge().name().replace(Lora.SUFFIX, "") + "/" + step;
  }

  private Edge append(String name, Layer layer, boolean frozen, Hidden... inputs) {
    Node node =
        Node.of(
            nodes.size(),
            name,
            source,
            frozen ? layer.frozen() : layer,
            Stream.of(inputs).map(Hidden::edge).toList(),
            List.of(name));
    nodes.add(frozen ? node.withRateFactor(0) : node);
    return node.outputs().get(0);
  }
}
