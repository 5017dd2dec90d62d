package cortado.runtime.optim;

import cortado.runtime.BadInputException;
import java.io.Serializable;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;

/** How to descend, in the terms of Caffe's solver file. Immutable. */
public final class SolverSettings implements Serializable {
  private static final long serialVersionUID = 1;

  public static final List<String> TYPES =
      List.of("sgd", "nesterov", "adagrad", "rmsprop", "adadelta", "adam");
  public static final List<String> POLICIES =
      List.of("fixed", "step", "exp", "inv", "multistep", "poly", "sigmoid", "cosine");
  public static final List<String> REGULARIZATIONS = List.of("l2", "l1", "decoupled");

  private static final Map<String, Object> DEFAULTS =
      Map.of(
          "type",
          "SGD",
          "lr_policy",
          "fixed",
          "regularization_type",
          "L2",
          "delta",
          1e-8f,
          "rms_decay",
          0.99f,
          "momentum2",
          0.999f,
          "clip_gradients",
          -1f,
          "iter_size",
          1);

  private final String source;
  private final LinkedHashMap<String, Object> options;
  private final int warmupSteps;
  private final boolean lazyEmbeddings;
  private final double averaging;

  private SolverSettings(
      String source,
      Map<String, Object> options,
      int warmupSteps,
      boolean lazyEmbeddings,
      double averaging) {
    this.averaging = averaging;
    this.lazyEmbeddings = lazyEmbeddings;
    this.source = source;
    this.options = new LinkedHashMap<>(options);
    this.warmupSteps = warmupSteps;
  }

  /** Takes fields by their names in a solver file: numbers, texts, and a list for the steps. */
  public static SolverSettings of(String source, Map<String, Object> fields) {
    return new SolverSettings(source, fields, 0, false, 0);
  }

  /** Returns Caffe's defaults, which lack a learning rate. */
  public static SolverSettings blank() {
    return of("the solver's Params", Map.of());
  }

  public static SolverSettings sgd(double rate, double momentum) {
    return blank().with("base_lr", rate).with("momentum", momentum);
  }

  /** Sets a field of the solver file to a String, an Integer, a Double or an {@code int[]}. */
  public SolverSettings with(String field, Object value) {
    Map<String, Object> changed = new LinkedHashMap<>(options);
    if (field.equals("type")) {
      changed.remove("solver_type");
    }
    Object stored = value;
    if (value instanceof Double number) {
      stored = number.floatValue();
    } else if (value instanceof int[] numbers) {
      stored = IntStream.of(numbers).boxed().toList();
    }
    changed.put(field, stored);
    changed.remove(field, List.of());
    return new SolverSettings(source, changed, warmupSteps, lazyEmbeddings, averaging);
  }

  /** The rate rises in a straight line over this many steps. */
  public SolverSettings withWarmup(int steps) {
    return new SolverSettings(source, options, steps, lazyEmbeddings, averaging);
  }

  /** SGD and Adam, under L2, then leave alone a table's rows that have no gradient. */
  public SolverSettings withLazyEmbeddings(boolean lazy) {
    return new SolverSettings(source, options, warmupSteps, lazy, averaging);
  }

  /** Keeps a moving average of the weights with this decay, as the last history; 0 keeps none. */
  public SolverSettings withAveraging(double decay) {
    return new SolverSettings(source, options, warmupSteps, lazyEmbeddings, decay);
  }

  /** Whether the last history is the weights' average, which a fit then gives in their place. */
  public boolean averages() {
    return averaging > 0;
  }

  /** Sets the step at which the poly and cosine policies reach 0. */
  public SolverSettings endingAt(long steps) {
    return with("max_iter", (int) Math.min(steps, Integer.MAX_VALUE));
  }

  /** Returns how many batches make one step. */
  public int iterSize() {
    return integer("iter_size");
  }

  /**
   * Returns how many vectors, each as long as the learned weights, the solver carries from step to
   * step.
   */
  public int histories() {
    return (List.of("adam", "adadelta").contains(type()) ? 2 : 1) + (averages() ? 1 : 0);
  }

  /** Returns each setting that has been given, by its name in a solver file. */
  public Map<String, String> fields() {
    Map<String, String> fields = new LinkedHashMap<>();
    options.forEach((field, value) -> fields.put(field, value.toString()));
    fields.put("warmupSteps", String.valueOf(warmupSteps));
    if (averages()) {
      fields.put("weightAveraging", String.valueOf(averaging));
    }
    if (isLazy()) {
      fields.put("lazyEmbeddings", "true");
    }
    return fields;
  }

  /** Refuses settings that cannot work, and returns them otherwise. */
  public SolverSettings checked() {

    require(TYPES.contains(type()), "type (solver)", text("type"), "one of " + TYPES);
    require(POLICIES.contains(policy()), "lr_policy (lrPolicy)", policy(), "one of " + POLICIES);
    require(
        REGULARIZATIONS.contains(regularization()),
        "regularization_type (regularization)",
        text("regularization_type"),
        "one of " + REGULARIZATIONS);
    require(
        options.containsKey("base_lr") && number("base_lr") >= 0,
        "base_lr (learningRate)",
        options.containsKey("base_lr") ? number("base_lr") : "not set",
        "0 or more");
    require(
        number("momentum") >= 0 && number("momentum") < 1,
        "momentum",
        number("momentum"),
        "at least 0 and less than 1");
    require(
        number("momentum2") >= 0 && number("momentum2") < 1,
        "momentum2",
        number("momentum2"),
        "at least 0 and less than 1");
    require(
        number("rms_decay") >= 0 && number("rms_decay") < 1,
        "rms_decay (rmsDecay)",
        number("rms_decay"),
        "at least 0 and less than 1");
    require(number("delta") > 0, "delta (epsilon)", number("delta"), "more than 0");
    require(integer("iter_size") > 0, "iter_size (iterSize)", integer("iter_size"), "1 or more");
    String why = " for the " + policy() + " policy";
    require(
        !List.of("step", "exp", "inv", "multistep", "sigmoid").contains(policy())
            || options.containsKey("gamma"),
        "gamma (lrGamma)",
        "not set",
        "a value" + why);
    require(
        !List.of("inv", "poly").contains(policy()) || options.containsKey("power"),
        "power (lrPower)",
        "not set",
        "a value" + why);
    require(
        !policy().equals("step") || integer("stepsize") > 0,
        "stepsize (lrStepSize)",
        integer("stepsize"),
        "1 or more" + why);
    return this;
  }

  /** Returns the learning rate of a step, counted from 0. */
  public double rate(long step) {

    double done = Math.min((double) step / Math.max(integer("max_iter"), 1), 1);
    double factor =
        switch (policy()) {
          case "step" ->
              Math.pow(number("gamma"), (double) Math.floorDiv(step, integer("stepsize")));
          case "exp" -> Math.pow(number("gamma"), (double) step);
          case "inv" -> Math.pow(1 + number("gamma") * (double) step, -number("power"));
          case "multistep" ->
              Math.pow(
                  number("gamma"),
                  (double)
                      ((List<?>) options.getOrDefault("stepvalue", List.of()))
                          .stream().filter(at -> (Integer) at <= step).count());
          case "poly" -> Math.pow(1 - done, number("power"));
          case "sigmoid" ->
              1 / (1 + Math.exp(-number("gamma") * (double) (step - integer("stepsize"))));
          case "cosine" -> (1 + Math.cos(Math.PI * done)) / 2;
          default -> 1;
        };
    return number("base_lr") * factor * Math.min((step + 1.0) / Math.max(warmupSteps, 1), 1);
  }

  /** Returns a step's share in the average. It starts at 1, so that the first weights fade fast. */
  double averagingShare(long step) {
    return Math.max(1 - averaging, 4.0 / (step + 4.0));
  }

  boolean clips() {
    return number("clip_gradients") >= 0;
  }

  boolean isLazy() {
    return lazyEmbeddings && hasKernel() && regularization().equals("l2");
  }

  /** Whether one operation makes the whole update. */
  boolean hasKernel() {
    return List.of("sgd", "adam").contains(type());
  }

  String type() {
    return text(options.containsKey("solver_type") ? "solver_type" : "type")
        .toLowerCase(Locale.ROOT);
  }

  String regularization() {
    return text("regularization_type").toLowerCase(Locale.ROOT);
  }

  /** Returns a field by its name in a solver file. */
  float number(String field) {
    return ((Number) value(field)).floatValue();
  }

  private int integer(String field) {
    return ((Number) value(field)).intValue();
  }

  private String text(String field) {
    return value(field).toString();
  }

  private Object value(String field) {
    return options.getOrDefault(field, DEFAULTS.getOrDefault(field, 0f));
  }

  private String policy() {
    return text("lr_policy");
  }

  private void require(boolean condition, String field, Object value, String expected) {
    if (!condition) {
      throw new BadInputException(
          "%s: %s is %s; expected %s".formatted(source, field, value, expected));
    }
  }
}
