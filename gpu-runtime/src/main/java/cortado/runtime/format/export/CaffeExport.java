package cortado.runtime.format.export;

import com.fasterxml.jackson.databind.JsonNode;
import cortado.runtime.BadInputException;
import cortado.runtime.format.NetSources;
import cortado.runtime.format.caffe.CaffeFiles;
import cortado.runtime.format.caffe.CaffeNet;
import cortado.runtime.format.caffe.PixelLayer;
import cortado.runtime.format.huggingface.HuggingFaceNet;
import cortado.runtime.format.onnx.OnnxNet;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.PerceptronEdits;
import cortado.runtime.pixels.PixelScaling;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Exports a model as Caffe's files, with notes on what those cannot hold. */
public final class CaffeExport {
  private CaffeExport() {}

  /** {@code path} is {@code X.prototxt} or {@code X.caffemodel}. */
  public static Export of(ModelParts model, String path) {
    List<String> notes = new ArrayList<>();
    TrainedNet caffe = NetSources.asCaffe(model.net());
    TrainedNet net = selfContained(model.with(caffe.spec(), caffe.weights()), notes);
    Map<String, byte[]> files =
        new LinkedHashMap<>(CaffeFiles.of((CaffeNet) net.spec(), net.weights(), path));
    Set<String> extensions = ((CaffeNet) net.spec()).extensions();
    if (!extensions.isEmpty()) {
      notes.add(
          "Caffe lacks %s, so only Cortado runs these files. An ONNX export runs elsewhere."
              .formatted(String.join(", ", extensions)));
    }
    if (model.hasTexts()) {
      String file = columnsFile(path);
      files.put(file, model.texts().toPrettyString().getBytes(StandardCharsets.UTF_8));
      notes.add(
          "Caffe's files hold no texts, so the names of the classes and the categories are in "
              + file
              + ".");
    }
    return new Export(files, notes);
  }

  /** Returns where the texts of a model in Caffe's files are. */
  public static String columnsFile(String caffeFile) {
    return caffeFile.replaceFirst("(\\.\\w+)?$", ".columns.json");
  }

  /**
   * Returns the net with the scaling of its images as layers, and adds to {@code notes} what is not
   * in it.
   */
  static TrainedNet selfContained(ModelParts model, List<String> notes) {
    notes.addAll(model.pipeline());
    TrainedNet net = model.dense().net();
    if (net.spec() instanceof HuggingFaceNet) {
      throw new BadInputException(
          net.spec().source()
              + " is a Hugging Face model, which a NeuralNetModel cannot feed; expected an ONNX"
              + " file as the output, or the model as a stage's baseModel");
    }
    if (!model.featureOffsets().isEmpty() || !model.targetOffsets().isEmpty()) {
      net = PerceptronEdits.withOffsets(net, model.featureOffsets(), model.targetOffsets());
      notes.add(
          "Some features or targets vary too little for their size to be held in floats, which are"
              + " all that this format has, so it predicts less exactly. An ONNX export takes"
              + " doubles.");
    }
    Graph graph = net.spec().graph(Phase.TEST);
    for (PixelScaling scaling : model.pixels(graph)) {
      boolean transformed = ModelParts.isTransformed(graph, scaling.input());
      if (!transformed) {
        net =
            net.spec() instanceof OnnxNet imported
                ? new TrainedNet(imported.withLayersFor(List.of(scaling)), net.weights())
                : PixelLayer.addedTo((CaffeNet) net.spec(), net.weights(), scaling);
      }
      notes.add(
          !transformed || scaling.changesNothing()
              ? model.pixelNote(scaling, graph)
              : "Nothing can come before Caffe's own transform, so imageScale, imageMean and imageStd are left out: input \"%s\" takes pixels%s times %s plus %s."
                  .formatted(
                      scaling.input(),
                      scaling.bgr() ? " in BGR order" : "",
                      Arrays.toString(scaling.factors().values()),
                      Arrays.toString(scaling.offsets().values())));
    }
    model
        .categoryColumns()
        .forEach(
            (input, column) ->
                notes.add(
                    "Input \"%s\" takes the index of a text of column \"%s\": its place among the model's categories, from 1, or 0 for any other text."
                        .formatted(input, column)));
    if (!model.table().columns().isEmpty()) {
      notes.add(
          "The encoding of featuresCols is left out: the inputs %s take the values that \"table\" in columns.json describes. An ONNX export takes the raw columns."
              .formatted(model.table().inputs().keySet()));
    }
    if (!model.head().thresholds().isEmpty()) {
      notes.add("The thresholds " + model.head().thresholds() + " are left out.");
    }
    for (String param : List.of("outputBlob", "outputBlobs")) {
      JsonNode blobs = model.params().path(param);
      if (!blobs.isEmpty() || !blobs.asText().isEmpty()) {
        notes.add(
            "The Param %s %s is left out, so the whole net is written.".formatted(param, blobs));
      }
    }
    return net;
  }
}
