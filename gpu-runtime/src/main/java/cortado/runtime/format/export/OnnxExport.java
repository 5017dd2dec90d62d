package cortado.runtime.format.export;

import com.fasterxml.jackson.databind.JsonNode;
import cortado.runtime.BadInputException;
import cortado.runtime.UserFiles;
import cortado.runtime.format.huggingface.HuggingFaceNet;
import cortado.runtime.format.huggingface.Tuning;
import cortado.runtime.format.onnx.OnnxNet;
import cortado.runtime.format.onnx.export.Rectangle;
import cortado.runtime.format.onnx.export.TableNodes;
import cortado.runtime.format.onnx.file.OnnxFile;
import cortado.runtime.format.schema.Onnx.OnnxGraph;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.pixels.PixelScaling;
import cortado.runtime.plan.Blueprint;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Exports a model as one ONNX file, with notes on how its inputs are fed. */
public final class OnnxExport {
  private OnnxExport() {}

  public static Export of(ModelParts given, String path) {
    ModelParts model = given.dense();
    if (!OnnxFile.isOnnx(path)) {
      throw new BadInputException(
          "cannot write an ONNX model to \"" + path + "\"; expected a name that ends in .onnx");
    }
    if (model.net().spec() instanceof HuggingFaceNet) {
      return ofBaseModel(model, path);
    }
    Blueprint scoring = model.scoring();
    List<PixelScaling> pixels =
        model.pixels(scoring.graph()).stream()
            .filter(scaling -> scoring.inputs().containsKey(scaling.input()))
            .toList();
    List<String> notes = new ArrayList<>(model.pipeline());
    pixels.forEach(scaling -> notes.add(model.pixelNote(scaling, scoring.graph())));
    model
        .categoryColumns()
        .forEach(
            (input, column) ->
                notes.add(
                    "Input \"%s\" takes the texts of column \"%s\".".formatted(input, column)));
    TableNodes table = model.tableNodes();
    if (table != null) {
      notes.addAll(table.notes());
    } else {
      scoring.inputs().keySet().stream()
          .filter(input -> scoring.graph().isPacked(scoring.graph().input(input)))
          .forEach(input -> notes.add(Rectangle.note(input)));
    }
    if (model.lowerCase()) {
      notes.add("The graph itself turns the categories into lower case.");
    }
    if (table == null && !model.featureOffsets().isEmpty()) {
      notes.add("Input \"features\" takes doubles, since floats are too coarse for some features.");
    }
    Map<String, String> metadata = labels(model);
    if (model.net().spec() instanceof OnnxNet imported) {
      OnnxNet whole = imported.withLayersFor(pixels);
      Blueprint scaled = model.with(whole, model.net().weights()).scoring();
      var writer = ImportedNetWriter.of(scaled, whole, model.net().weights());
      notes.addAll(writer.notes());
      return new Export(
          Map.of(
              path,
              OnnxWriter.encode(
                  writer.model(scaled, model.head()), metadata, String.join("\n", notes))),
          notes);
    }
    var setting =
        new OnnxWriter.Setting(
            pixels,
            model.vocabularies(),
            model.lowerCase(),
            model.featureOffsets(),
            table,
            model.head(),
            metadata,
            String.join("\n", notes));
    return new Export(Map.of(path, OnnxWriter.encode(scoring, model.net(), setting)), notes);
  }

  private static Export ofBaseModel(ModelParts given, String path) {
    TrainedNet net = Tuning.finished(given.net());
    ModelParts model = given.with(net.spec(), net.weights());
    var spec = (HuggingFaceNet) net.spec();
    // The limit is known before any weight is copied to the heap.
    UserFiles.requireWithinLimit("the ONNX model", net.weights().bytes());
    List<String> notes = new ArrayList<>(model.pipeline());
    int tokens = model.params().path("maxTokens").asInt();
    notes.add(BaseModelWriter.note(tokens > 0 ? spec.withMaxTokens(tokens) : spec));
    OnnxGraph graph = BaseModelWriter.graph(model.scoring(), net, model.head());
    byte[] bytes =
        OnnxWriter.encode(OnnxWriter.model(graph), labels(model), String.join("\n", notes));
    return new Export(Map.of(path, bytes), notes);
  }

  private static Map<String, String> labels(ModelParts model) {
    JsonNode labels = model.columns().path("labels");
    return labels.isEmpty() ? Map.of() : Map.of("labels", labels.toString());
  }
}
