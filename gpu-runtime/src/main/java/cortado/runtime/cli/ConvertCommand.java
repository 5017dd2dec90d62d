package cortado.runtime.cli;

import cortado.runtime.BadInputException;
import cortado.runtime.Storage;
import cortado.runtime.Weights;
import cortado.runtime.format.NetSources;
import cortado.runtime.format.export.CaffeExport;
import cortado.runtime.format.export.Export;
import cortado.runtime.format.export.ModelParts;
import cortado.runtime.format.export.OnnxExport;
import cortado.runtime.format.export.SavedModel;
import cortado.runtime.format.onnx.OnnxNet;
import cortado.runtime.format.onnx.file.OnnxFile;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.NetSpec;
import cortado.runtime.graph.Phase;
import cortado.runtime.layout.ParameterTable;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "convert",
    description =
        "Convert between Caffe's files, ONNX and a saved model, by their extensions. Legacy files"
            + " come out in the current format.")
final class ConvertCommand extends Subcommand {
  @Mixin NetOptions net = new NetOptions();

  @Option(
      names = "--weights",
      paramLabel = "F",
      description = "A caffemodel, or an ONNX model for its weights.")
  @Nullable Path weights;

  @Option(
      names = "--out",
      required = true,
      paramLabel = "F",
      description =
          "X.onnx; X.prototxt, which gets X.caffemodel beside it; or a folder for a"
              + " NeuralNetModel.")
  String out = "";

  @Option(
      names = "--overwrite",
      description = "Replace files that exist. A folder is never replaced.")
  boolean overwrite;

  @Override
  public Integer call() {
    ModelParts model = net.read();
    NetSpec spec = model.net().spec();
    Weights given = model.net().weights();
    if (weights != null) {
      given =
          given.plus(
              NetSources.weights(
                  Storage.LOCAL, weights.toString(), net.rowShapes, spec instanceof OnnxNet));
    }
    // A net that is miswired in either phase is refused, whatever the format.
    for (Phase phase : Phase.values()) {
      spec.graph(phase);
    }
    List<String> notes;
    if (OnnxFile.isOnnx(out)) {
      notes = written(OnnxExport.of(model.with(spec, given), out));
    } else if (out.endsWith(".prototxt") || out.endsWith(".caffemodel")) {
      boolean netAlone = out.endsWith(".prototxt") && given.layers().isEmpty();
      notes =
          written(CaffeExport.of(model.with(spec, netAlone ? given : fitted(spec, given)), out));
    } else if (new File(out).getName().matches(".+\\.(pb|h5|pt|pth|safetensors|txt|json)")) {
      throw new BadInputException(
          "--out is \""
              + out
              + "\"; expected a name that ends in .onnx, .prototxt or .caffemodel, or a folder");
    } else {
      notes = SavedModel.write(model.with(spec, fitted(spec, given)), out);
      out().println(out);
    }
    notes.forEach(err()::println);
    return 0;
  }

  /** Returns the export's notes. */
  private List<String> written(Export export) {
    export.write(Storage.LOCAL, overwrite);
    export.files().keySet().forEach(out()::println);
    return export.notes();
  }

  /** Checks the weights against the test phase, and gives legacy blobs their true shapes. */
  private static Weights fitted(NetSpec spec, Weights given) {
    Graph graph = spec.graph(Phase.TEST);
    ParameterTable table = new Blueprint(graph, Goal.inference(graph.predictions())).parameters();
    table.requireComplete(given);
    return given.plus(table.weights(given.source(), table.initial(given, 0)));
  }
}
