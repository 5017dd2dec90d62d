package cortado.runtime.cli;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import cortado.runtime.plan.ParameterTable;
import cortado.runtime.plan.Wiring;
import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.Caffemodel;
import cortado.runtime.spec.Storage;
import cortado.runtime.spec.TrainedNet;
import cortado.runtime.spec.schema.Caffe.Phase;
import java.io.File;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "convert",
    description =
        "Convert between Caffe's files and a saved model. Legacy files come out in the current"
            + " format.")
final class ConvertCommand extends Subcommand {
  @Mixin NetOptions net = new NetOptions();

  @Option(names = "--weights", paramLabel = "F", description = "A caffemodel.")
  @Nullable Path weights;

  @Option(
      names = "--out",
      required = true,
      paramLabel = "F",
      description =
          "X.prototxt, which gets X.caffemodel beside it, or a folder for a NeuralNetModel.")
  String out = "";

  @Option(names = "--overwrite", description = "Replace Caffe files that exist.")
  boolean overwrite;

  @Override
  public Integer call() {
    TrainedNet model = net.read();
    if (weights != null) {
      model = new TrainedNet(model.spec(), model.weights().plus(Caffemodel.read(weights)));
    }
    for (Phase phase : Phase.values()) {
      Wiring.of(model.spec(), phase);
    }
    boolean toCaffe = out.endsWith(".prototxt") || out.endsWith(".caffemodel");
    if (!toCaffe
        && new File(out).getName().matches(".+\\.(onnx|pb|h5|pt|pth|safetensors|txt|json)")) {
      throw new BadInputException(
          "--out is \""
              + out
              + "\"; expected a name that ends in .prototxt or .caffemodel, or a folder");
    }
    if (!toCaffe || out.endsWith(".caffemodel") || !model.weights().layers().isEmpty()) {
      model = fitted(model);
    }
    if (toCaffe) {
      model.export(Storage.LOCAL, out, overwrite).forEach(out()::println);
    } else {
      save(model);
    }
    return 0;
  }

  /** Checks the weights against the test phase, and gives legacy blobs their true shapes. */
  private static TrainedNet fitted(TrainedNet model) {
    Wiring wiring = Wiring.of(model.spec(), Phase.TEST);
    ParameterTable table = new Blueprint(wiring, Goal.inference(wiring.predictions())).parameters();
    table.requireComplete(model.weights());
    return new TrainedNet(
        model.spec(),
        model
            .weights()
            .plus(table.weights(model.weights().source(), table.initial(model.weights(), 0))));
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
