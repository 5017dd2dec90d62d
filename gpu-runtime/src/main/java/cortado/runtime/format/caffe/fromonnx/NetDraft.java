package cortado.runtime.format.caffe.fromonnx;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.Weights;
import cortado.runtime.format.caffe.CaffeNet;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.onnx.file.Names;
import cortado.runtime.format.schema.Caffe.LayerParameter;
import cortado.runtime.format.schema.Caffe.ParamSpec;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * The layers of an import so far. Each is planned as it is added, which checks it and gives its
 * shape.
 */
final class NetDraft {
  private final String source;
  private final List<Entry> entries = new ArrayList<>();
  private final Names layerNames = new Names();
  private final Names blobNames = new Names();

  /** A layer with one top. Its names are given once it is known what it is part of. */
  static final class Entry {
    final LayerParameter.Builder options;
    private final List<Term.Flow> bottoms;
    final List<Term.Constant> weights;

    /** The nearest name, here or before, that the file gave. */
    String owner = "";

    private String top = "";
    private boolean read;

    Entry(LayerParameter.Builder options, List<Term.Flow> bottoms, List<Term.Constant> weights) {
      this.options = options;
      this.bottoms = bottoms;
      this.weights = weights;
    }

    ParamSpec.Builder param(int index) {
      while (options.getParamCount() <= index) {
        options.addParamBuilder();
      }
      return options.getParamBuilder(index);
    }

    private List<Blob> blobs() {
      return weights.stream().map(Term.Constant::blob).toList();
    }
  }

  NetDraft(String source) {
    this.source = source;
  }

  Term.Flow input(String name, Shape shape, ElementType type) {
    var entry = new Entry(input(shape), List.of(), List.of());
    entries.add(entry);
    name(entry, name);
    entry.owner = name;
    entry.top = blobNames.unique(name);
    return new Term.Flow(entry, shape, type);
  }

  /** Returns the shape of the top. {@code place} says in messages where the layer comes from. */
  Shape add(Entry entry, String place) {
    List<CaffeNet.Located> alone = new ArrayList<>();
    LayerParameter.Builder layer = entry.options.clone().addTop("top");
    for (Term.Flow bottom : entry.bottoms) {
      String name = "input " + alone.size();
      alone.add(new CaffeNet.Located(input(bottom.shape()).addTop(name).build(), place));
      layer.addBottom(name);
      bottom.layer().read = true;
    }
    alone.add(new CaffeNet.Located(layer.setName(layer.getType()).build(), place));
    Graph graph = CaffeNet.of(place, "", alone).graph(Phase.TEST);
    var planned = new Blueprint(graph, Goal.inference(List.of(graph.last())));
    planned
        .parameters()
        .requireComplete(new Weights(place, Map.of(layer.getName(), entry.blobs())));
    entries.add(entry);
    return planned.shape(graph.last());
  }

  void name(Entry entry, String wanted) {
    entry.options.setName(layerNames.unique(wanted));
  }

  /** Makes tops outputs of the net, which in Caffe means that no layer reads them. */
  void outputs(Map<String, Term.Flow> outputs) {
    Set<Entry> seen = new HashSet<>();
    outputs.values().forEach(flow -> flow.layer().read |= !seen.add(flow.layer()));
    outputs.forEach(this::output);
  }

  private void output(String name, Term.Flow flow) {
    Entry entry = flow.layer();
    if (entry.read || !entry.top.isEmpty()) {
      entry = new Entry(LayerParameter.newBuilder().setType("Split"), List.of(flow), List.of());
      add(entry, source);
      name(entry, flow.layer().options.getName() + "/output");
    }
    // An output that its author has not named has a number.
    entry.top = blobNames.unique(name.matches("\\d+") ? entry.options.getName() : name);
  }

  TrainedNet finished(String name) {
    WeightSharing.join(entries);
    List<CaffeNet.Located> layers = new ArrayList<>();
    Map<String, List<Blob>> weights = new LinkedHashMap<>();
    for (Entry entry : entries) {
      LayerParameter.Builder layer = entry.options;
      entry.top = entry.top.isEmpty() ? blobNames.unique(layer.getName()) : entry.top;
      entry.bottoms.forEach(bottom -> layer.addBottom(bottom.layer().top));
      layers.add(new CaffeNet.Located(layer.addTop(entry.top).build(), source));
      if (!entry.weights.isEmpty()) {
        weights.put(layer.getName(), entry.blobs());
      }
    }
    return new TrainedNet(CaffeNet.of(source, name, layers), new Weights(source, weights));
  }

  private static LayerParameter.Builder input(Shape shape) {
    LayerParameter.Builder layer = LayerParameter.newBuilder().setType("Input");
    IntStream.of(shape.dims()).forEach(layer.getInputParamBuilder().addShapeBuilder()::addDim);
    return layer;
  }
}
