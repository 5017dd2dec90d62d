package cortado.runtime.cli;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import cortado.kernels.Backend;
import cortado.kernels.Constants;
import cortado.kernels.Device;
import cortado.kernels.Resources;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.BadInputException;
import cortado.runtime.Blob;
import cortado.runtime.Storage;
import cortado.runtime.UserFiles;
import cortado.runtime.Weights;
import cortado.runtime.format.caffe.CaffeNet;
import cortado.runtime.format.caffe.Caffemodel;
import cortado.runtime.format.caffe.NetFiles;
import cortado.runtime.format.caffe.SolverFile;
import cortado.runtime.format.safetensors.Safetensors;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.layout.Parameter;
import cortado.runtime.layout.ParameterTable;
import cortado.runtime.optim.Learner;
import cortado.runtime.optim.SolverSettings;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import cortado.runtime.program.Exchange;
import cortado.runtime.program.Net;
import cortado.runtime.program.Transfers;
import java.io.IOException;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Runs one conformance case. Its format is described beside the cases. */
public final class CaseRun {
  private static final int THREADS = Math.min(Runtime.getRuntime().availableProcessors(), 4);

  private final Path folder;
  private final JsonNode settings;
  private final Map<String, Blob> inputs;
  private final Graph graph;
  private final CaffeNet spec;
  private final @Nullable SolverFile solverFile;
  private final Map<String, Blob> result = new LinkedHashMap<>();

  private CaseRun(Path folder) {
    this.folder = folder;
    Path file = folder.resolve("case.json");
    try {
      settings = new ObjectMapper().readTree(UserFiles.read(file));
    } catch (IOException e) {
      throw new BadInputException(file + " is not JSON: " + e.getMessage(), e);
    }
    String phase = settings.path("phase").asText();
    if (!List.of("train", "test").contains(phase)) {
      throw new BadInputException(file + ": phase is \"" + phase + "\"; expected train or test");
    }
    inputs = Safetensors.read(folder.resolve("inputs.safetensors"));
    solverFile =
        settings.has("steps")
            ? new SolverFile(Storage.LOCAL, folder.resolve("solver.prototxt").toString())
            : null;
    spec =
        solverFile == null
            ? CaffeNet.read(folder.resolve("net.prototxt"))
            : solverFile.staged(solverFile.net());
    graph =
        NetFiles.complete(spec, Storage.LOCAL, List.of(), "")
            .graph(phase.equals("train") ? Phase.TRAIN : Phase.TEST);
  }

  /** Returns the tensors that the case's {@code expected.safetensors} is compared with. */
  public static Map<String, Blob> of(Path folder, Device device) {
    var run = new CaseRun(folder);
    if (run.solverFile != null) {
      run.steps(device, run.solverFile.settings(), run.settings.path("steps").asInt());
    } else {
      run.pass(device, run.settings.path("backward").asBoolean());
    }
    return run.result;
  }

  private void pass(Device device, boolean backward) {
    List<Edge> outputs = graph.outputs();
    List<Edge> seeded =
        outputs.stream().filter(edge -> backward && inputs.containsKey(Goal.seedOf(edge))).toList();
    Blueprint blueprint =
        blueprint(backward ? Goal.Gradients.PARAMETERS_AND_INPUTS : Goal.Gradients.NONE, seeded);
    ParameterTable table = blueprint.parameters();
    try (var resources = new Resources()) {
      Backend backend = resources.add(device.open(THREADS));
      float[] before = initial(table);
      Tensor weights = Transfers.copyOf(device, backend, resources, "weights", before);
      // As in scoring, the test phase's weights are folded and packed once.
      Constants constants =
          backward || graph.phase() == Phase.TRAIN ? null : resources.add(new Constants(device));
      Net net =
          resources.add(new Net(blueprint, device, backend, weights.buffer().memory(), constants));
      load(net);
      float[] report = net.forward(0, 0, Exchange.ALONE);
      outputs.forEach(edge -> result.put("data/" + edge.name(), net.output(edge)));
      if (!graph.losses().isEmpty()) {
        result.put(
            "loss", new Blob(Shape.SCALAR, new float[] {(float) blueprint.report().loss(report)}));
      }
      if (backward) {
        net.backward();
        net.inputGradients().forEach((name, blob) -> result.put("diff/" + name, blob));
        addParameters("grad/", table, net.readGradient(), Parameter::isLearned);
      }
      float[] after = Transfers.read(backend, weights);
      addParameters(
          "param/",
          table,
          after,
          p -> !Arrays.equals(before, p.offset(), p.end(), after, p.offset(), p.end()));
    }
  }

  private void steps(Device device, SolverSettings solver, int steps) {
    Blueprint blueprint = blueprint(Goal.Gradients.PARAMETERS, List.of());
    try (Learner learner =
        Learner.open(blueprint, solver, initial(blueprint.parameters()), device, THREADS)) {
      load(learner.net());
      Blob losses = Blob.zeros(Shape.of(Subcommand.positive("steps", steps)));
      List<float[]> reports = new ArrayList<>();
      Exchange exchange = Exchange.alone(reports::add);
      for (int batch = 0; batch < steps * solver.iterSize(); batch++) {
        learner.learn(batch, exchange);
      }
      learner.finishStep(exchange);
      for (int batch = 0; batch < reports.size(); batch++) {
        losses.values()[batch / solver.iterSize()] +=
            (float) (blueprint.report().loss(reports.get(batch)) / solver.iterSize());
      }
      result.put("loss", losses);
      addParameters("param/", blueprint.parameters(), learner.weights(), p -> true);
    }
  }

  private Blueprint blueprint(Goal.Gradients gradients, List<Edge> seeded) {
    Map<String, Shape> shapes = new LinkedHashMap<>();
    inputs.forEach((name, blob) -> shapes.put(name, blob.shape()));
    // What only a Silence layer reads is computed too, so that its parameters are listed.
    List<Edge> computed = new ArrayList<>(graph.outputs());
    graph.nodes().stream()
        .filter(node -> node.outputs().isEmpty())
        .forEach(node -> computed.addAll(node.inputs()));
    return new Blueprint(graph, new Goal(computed, List.of(), true, gradients, seeded), shapes);
  }

  private float[] initial(ParameterTable table) {
    Path file = folder.resolve("weights.caffemodel");
    Weights stored =
        Files.exists(file) ? Caffemodel.read(Storage.LOCAL, file.toString()) : Weights.NONE;
    return table.initial(new TrainedNet(spec, spec.weights().plus(stored)).weights(), 0);
  }

  private void load(Net net) {
    inputs.forEach((name, blob) -> net.load(name, blob.shape(), FloatBuffer.wrap(blob.values())));
  }

  private void addParameters(
      String prefix, ParameterTable table, float[] flat, Predicate<Parameter> wanted) {
    table
        .layers()
        .forEach(
            (layer, parameters) -> {
              for (int i = 0; i < parameters.size(); i++) {
                if (wanted.test(parameters.get(i))) {
                  result.put(prefix + layer + "/" + i, parameters.get(i).in(flat));
                }
              }
            });
  }
}
