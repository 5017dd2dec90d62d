package cortado.runtime.cli;

import cortado.kernels.Shape;
import cortado.runtime.BadInputException;
import cortado.runtime.Weights;
import cortado.runtime.format.huggingface.HeadLabels;
import cortado.runtime.format.huggingface.HuggingFaceNet;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.NetSpec;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.Port;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.PredictorNet;
import cortado.runtime.model.Target;
import cortado.runtime.optim.SolverSettings;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link Stopwatch} times: a training step if the blueprint has gradients, and otherwise a
 * forward pass.
 *
 * @param weights those that the net brings along, which may be none
 */
public record Workload(Blueprint blueprint, Weights weights, SolverSettings solver) {
  static final int TOKENS = 32;

  private static final int CLASSES = 10;
  private static final SolverSettings MOMENTUM = SolverSettings.sgd(1e-3, 0.9);

  /**
   * A base model's usual solver, at a rate so low that it does not learn its one batch by heart.
   */
  private static final SolverSettings CLIPPED_ADAMW =
      SolverSettings.sgd(1e-7, 0.9)
          .with("type", "adam")
          .with("regularization_type", "decoupled")
          .with("weight_decay", 0.01)
          .with("clip_gradients", 1.0);

  /** For a net without weights. A null number of rows stands for the net's own. */
  public static Workload of(NetSpec spec, boolean train, @Nullable Integer rows) {
    return of(new TrainedNet(spec, Weights.NONE), train, rows, TOKENS);
  }

  /** For whatever {@code --net} can name. Each row of a packed input has that many tokens. */
  public static Workload read(Path net, boolean train, int rows, int tokens) {
    var options = new NetOptions();
    options.net = net;
    return of(options.read().net(), train, rows, tokens);
  }

  /** A Hugging Face model is trained as a fit tunes it, under a new head. */
  static Workload of(TrainedNet net, boolean train, @Nullable Integer rows, int tokens) {
    if (train && net.spec() instanceof HuggingFaceNet base) {
      HuggingFaceNet headed =
          base.withLabels(HeadLabels.numbered(CLASSES, HeadLabels.Problem.SINGLE_LABEL));
      Blueprint tuning =
          new PredictorNet(headed, "", Target.CLASS, List.of()).training().blueprint();
      return new Workload(
          sized(tuning.graph(), tuning.goal(), rows, tokens),
          net.weights().without(Set.of(headed.headLayer())),
          CLIPPED_ADAMW);
    }
    Graph graph = net.spec().graph(train ? Phase.TRAIN : Phase.TEST);
    if (train && graph.losses().isEmpty()) {
      throw new BadInputException(
          graph.source() + " has no loss to train on; expected a loss layer, or --mode infer");
    }
    Goal goal = train ? Goal.training(List.of()) : Goal.inference(graph.predictions());
    return new Workload(sized(graph, goal, rows, tokens), net.weights(), MOMENTUM);
  }

  public Workload withPrecision(String name) {
    return new Workload(blueprint.withPrecision(name), weights, solver);
  }

  private static Blueprint sized(Graph graph, Goal goal, @Nullable Integer rows, int tokens) {
    Map<String, Shape> shapes = Blueprint.declaredShapes(graph, goal);
    if (rows != null) {
      var declared = new Blueprint(graph, goal, shapes);
      shapes.replaceAll((name, shape) -> declared.withRows(name, rows));
    }
    for (Edge input : graph.inputs()) {
      Shape shape = shapes.get(input.name());
      if (shape != null && graph.isPacked(input)) {
        int all = Shape.of(shape.dim(0), tokens).count();
        shapes.put(input.name(), shape.with(0, all));
        shapes.put(Port.offsetsOf(input.name()), Shape.of(shape.dim(0) + 1));
        shapes.put(Port.longestOf(input.name()), Shape.of(tokens, 0));
      }
    }
    return new Blueprint(graph, goal, shapes);
  }
}
