package cortado.runtime.solver;

import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.Prototxt;
import cortado.runtime.spec.UserFiles;
import cortado.runtime.spec.schema.Caffe.SolverParameter;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** How to descend, in the terms of Caffe's solver file. Immutable. */
public final class SolverSettings implements Serializable {
  private static final long serialVersionUID = 1;

  /** The solvers, in lower case. */
  public static final List<String> TYPES = List.of("sgd", "adam");

  private final String source;
  private final SolverParameter options;

  private SolverSettings(String source, SolverParameter options) {
    this.source = source;
    this.options = options;
    require(
        TYPES.contains(type()), "type is \"" + options.getType() + "\"; expected one of " + TYPES);
    require(!options.hasSolverType(), "solver_type is not supported; expected type");
    require(
        !options.hasLrPolicy() || options.getLrPolicy().equals("fixed"),
        "lr_policy is \"" + options.getLrPolicy() + "\"; expected fixed");
    require(
        options.getRegularizationType().equals("L2"),
        "regularization_type is \"" + options.getRegularizationType() + "\"; expected L2");
    require(
        options.getIterSize() == 1 && options.getClipGradients() < 0,
        "iter_size and clip_gradients are not supported");
  }

  public static SolverSettings of(
      String type,
      double rate,
      double momentum,
      double momentum2,
      double epsilon,
      double weightDecay) {
    return new SolverSettings(
        "the solver",
        SolverParameter.newBuilder()
            .setType(type)
            .setBaseLr((float) rate)
            .setMomentum((float) momentum)
            .setMomentum2((float) momentum2)
            .setDelta((float) epsilon)
            .setWeightDecay((float) weightDecay)
            .build());
  }

  public static SolverSettings read(Path file) {
    SolverParameter.Builder options = SolverParameter.newBuilder();
    Prototxt.parse(
        file.toString(), new String(UserFiles.read(file), StandardCharsets.UTF_8), options);
    return new SolverSettings(file.toString(), options.build());
  }

  String type() {
    return options.getType().toLowerCase(Locale.ROOT);
  }

  SolverParameter options() {
    return options;
  }

  private void require(boolean condition, String problem) {
    if (!condition) {
      throw new BadInputException(source + ": " + problem);
    }
  }
}
