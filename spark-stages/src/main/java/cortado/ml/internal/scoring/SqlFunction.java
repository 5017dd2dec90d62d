package cortado.ml.internal.scoring;

import static cortado.ml.internal.catalyst.SparkInternals.list;
import static cortado.ml.internal.catalyst.SparkInternals.seq;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.scoring.SqlParameters.Argument;
import cortado.runtime.BadInputException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.FunctionRegistry;
import org.apache.spark.sql.catalyst.expressions.*;
import org.apache.spark.sql.catalyst.plans.logical.*;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * A transform as a SQL function. It is run on an empty frame of the arguments' types, and the
 * projections that it adds become one expression. So a call computes just what {@code transform}
 * does, and {@link ScoreRule} batches it alike.
 */
public final class SqlFunction {
  private static final int MAX_CALL_TEXT = 200;

  private final SparkSession spark;
  private final String name;
  private final SqlParameters parameters;
  private final UnaryOperator<Dataset<Row>> transform;

  /** Calls with the same types share their UDFs, or Catalyst could not tell that two are equal. */
  private final Map<StructType, Template> templates = new ConcurrentHashMap<>();

  private record Template(List<Attribute> columns, Expression body) {}

  private SqlFunction(
      SparkSession spark,
      String name,
      SqlParameters parameters,
      UnaryOperator<Dataset<Row>> transform) {
    this.spark = spark;
    this.name = name;
    this.parameters = parameters;
    this.transform = transform;
  }

  /** {@code transform} gives one column, which is the function's result. */
  public static void register(
      SparkSession spark,
      String name,
      SqlParameters parameters,
      UnaryOperator<Dataset<Row>> transform) {
    if (name.isBlank()) {
      throw new BadInputException("the function's name is empty; expected one such as \"embed\"");
    }
    // Spark would let it replace its own, also inside the transform.
    if (FunctionRegistry.expressions().contains(name.toLowerCase(Locale.ROOT))) {
      throw new BadInputException(
          "Spark has a built-in function \"" + name + "\"; expected another name");
    }
    var session = SparkInternals.classic(spark.emptyDataFrame());
    // A stream takes a copy of the session's rules when it starts.
    ScoreRule.install(session);
    var function = new SqlFunction(spark, name, parameters, transform);
    session
        .sessionState()
        .functionRegistry()
        .createOrReplaceTempFunction(name, given -> function.call(list(given)), "java_udf");
  }

  private Expression call(List<Expression> given) {
    String text = given.stream().map(SqlFunction::text).collect(joining(", "));
    String call = name + "(" + StringUtils.abbreviate(text, MAX_CALL_TEXT) + ")";
    try {
      if (!given.stream().allMatch(Expression::deterministic)) {
        throw new BadInputException(
            "an argument is random; expected it as a column, such as a subquery's");
      }
      List<Argument> arguments = parameters.bind(List.copyOf(given));
      var schema =
          new StructType(arguments.stream().map(SqlFunction::field).toArray(StructField[]::new));
      Template template = templates.computeIfAbsent(schema, this::template);
      Map<ExprId, Expression> values = new HashMap<>();
      for (int i = 0; i < arguments.size(); i++) {
        values.put(template.columns.get(i).exprId(), Trees.unaliased(arguments.get(i).value()));
      }
      return new SqlCall(call, substituted(template.body, values::get));
    } catch (BadInputException e) {
      throw new BadInputException(call + ": " + e.getMessage(), e);
    }
  }

  private static String text(Expression e) {
    if (e instanceof NamedArgumentExpression named) {
      return named.key() + " => " + text(named.value());
    }
    return e.transformUp(
            Trees.total(
                part ->
                    part instanceof Attribute column ? column.withQualifier(seq(List.of())) : part))
        .sql();
  }

  /** MLlib's stages read a Vector's size from the metadata. */
  private static StructField field(Argument argument) {
    Expression value = argument.value();
    Metadata metadata =
        value instanceof NamedExpression named ? named.metadata() : Metadata.empty();
    return new StructField(argument.column(), value.dataType(), true, metadata);
  }

  private Template template(StructType schema) {
    Dataset<Row> empty = spark.createDataFrame(List.<Row>of(), schema);
    LogicalPlan result = transform.apply(empty).queryExecution().analyzed();
    Expression body = requireNonNull(columns(result).get(result.output().head().exprId()));
    body = body.transformUp(Trees.total(e -> nullForNull(asDeterministic(e))));
    // The body repeats a column for each of its uses, and each would draw its own value.
    if (!body.deterministic()) {
      throw new BadInputException(
          "a stage is random; expected stages whose rows decide the result");
    }
    return new Template(List.copyOf(list(empty.queryExecution().analyzed().output())), body);
  }

  /** MLlib calls some of its UDFs random, as VectorAssembler's, only to keep them in place. */
  private static Expression asDeterministic(Expression e) {
    return e instanceof ScalaUDF udf
            && !udf.udfDeterministic()
            && udf.function().getClass().getName().startsWith("org.apache.spark.ml.")
        ? Trees.with(e, "udfDeterministic", true)
        : e;
  }

  /** Returns each column of a chain of projections as an expression of the first frame's. */
  private static Map<ExprId, Expression> columns(LogicalPlan plan) {
    if (plan instanceof SubqueryAlias || plan instanceof View) {
      return columns(plan.children().head());
    }
    Map<ExprId, Expression> columns = new HashMap<>();
    if (plan instanceof LocalRelation empty && empty.data().isEmpty()) {
      list(plan.output()).forEach(column -> columns.put(column.exprId(), column));
    } else if (plan instanceof Project project) {
      Map<ExprId, Expression> before = columns(project.child());
      for (NamedExpression column : list(project.projectList())) {
        Expression value = Trees.unaliased((Expression) column);
        columns.put(column.exprId(), substituted(value, before::get));
      }
    } else {
      throw new BadInputException(
          "a stage's plan has a %s; expected stages that only add columns to each row"
              .formatted(plan.nodeName()));
    }
    return columns;
  }

  private static Expression substituted(Expression e, Function<ExprId, Expression> values) {
    return e instanceof Attribute column
        ? requireNonNull(values.apply(column.exprId()))
        : e.mapChildren(child -> substituted(child, values));
  }

  /** As in SQL's own functions, a null gives null where {@code transform} would call it invalid. */
  private static Expression nullForNull(Expression e) {
    ScoreFunction function = ScoreCall.functionOf(e);
    if (function == null) {
      return e;
    }
    var struct = (CreateNamedStruct) e.children().head();
    List<Expression> inputs = list(struct.valExprs());
    List<Expression> present = new ArrayList<>();
    for (int i = 0; i < inputs.size(); i++) {
      ColumnReader reader = function.readers().get(i);
      if (!reader.takesNull()) {
        Expression input = Trees.unaliased(inputs.get(i));
        List<Expression> parts =
            input instanceof CreateNamedStruct pair ? list(pair.valExprs()) : List.of(input);
        parts.forEach(part -> present.add(new IsNotNull(part)));
      }
    }
    var label = new Literal(UTF8String.fromString("wanted"), DataTypes.StringType);
    List<Expression> wanted = List.of(label, Trees.all(present));
    return e.withNewChildren(
        seq(List.of(new CreateNamedStruct(seq(Trees.concat(list(struct.children()), wanted))))));
  }
}
