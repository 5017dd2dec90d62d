package cortado.runtime.cli;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import cortado.runtime.NetSources;
import cortado.runtime.export.Export;
import cortado.runtime.export.ModelParts;
import cortado.runtime.onnx.OnnxReader;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import cortado.runtime.plan.ParameterTable;
import cortado.runtime.plan.Wiring;
import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.NetSpec;
import cortado.runtime.spec.Storage;
import cortado.runtime.spec.TrainedNet;
import cortado.runtime.spec.Weights;
import cortado.runtime.spec.schema.Caffe.Phase;
import java.io.File;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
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

  @Option(names = "--overwrite", description = "Replace files that exist.")
  boolean overwrite;

  @Override
  public Integer call() {
    ModelParts model = net.read();
    NetSpec spec = model.net().spec();
    Weights given = model.net().weights();
    if (weights != null) {
      given = given.plus(NetSources.weights(Storage.LOCAL, weights.toString(), net.rowShapes));
    }
    for (Phase phase : Phase.values()) {
      Wiring.of(spec, phase);
    }
    List<String> notes = new ArrayList<>();
    if (OnnxReader.isOnnx(out)) {
      notes.addAll(written(Export.toOnnx(model.with(spec, given), out)));
    } else if (out.endsWith(".prototxt") || out.endsWith(".caffemodel")) {
      boolean netAlone = out.endsWith(".prototxt") && given.layers().isEmpty();
      notes.addAll(
          written(Export.toCaffe(model.with(spec, netAlone ? given : fitted(spec, given)), out)));
    } else if (new File(out).getName().matches(".+\\.(pb|h5|pt|pth|safetensors|txt|json)")) {
      throw new BadInputException(
          "--out is \""
              + out
              + "\"; expected a name that ends in .onnx, .prototxt or .caffemodel, or a folder");
    } else {
      save(Export.selfContained(model.with(spec, fitted(spec, given)), notes));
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
    Wiring wiring = Wiring.of(spec, Phase.TEST);
    ParameterTable table = new Blueprint(wiring, Goal.inference(wiring.predictions())).parameters();
    table.requireComplete(given);
    return given.plus(table.weights(given.source(), table.initial(given, 0)));
  }

  /** Writes the metadata that Spark's reader looks for, with every Param at its default. */
  private void save(TrainedNet model) {
    if (Storage.LOCAL.exists(out)) {
      throw new BadInputException(out + " already exists; expected a new folder");
    }
    ObjectNode metadata =
        new ObjectMapper()
            .createObjectNode()
            .put("class", "cortado.ml.NeuralNetModel")
            .put("timestamp", System.currentTimeMillis())
            .put("sparkVersion", "4.0.0")
            .put("uid", "neuralNet_" + UUID.randomUUID().toString().substring(24));
    metadata.putObject("paramMap");
    metadata.putObject("defaultParamMap");
    Storage.LOCAL.write(
        out + "/metadata/part-00000", metadata.toString().getBytes(StandardCharsets.UTF_8));
    model.save(Storage.LOCAL, out);
    out().println(out);
  }
}
