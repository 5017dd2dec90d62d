package cortado.ml.internal.scoring;

import static cortado.ml.internal.catalyst.SparkInternals.list;
import static cortado.ml.internal.catalyst.SparkInternals.seq;
import static cortado.ml.internal.scoring.Trees.concat;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.ExperimentalMethods;
import org.apache.spark.sql.catalyst.expressions.*;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Subquery;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;
import scala.collection.immutable.Seq;

/**
 * Lifts each {@link ScoreFunction} out of its expression into a {@link ScoreNode}. It runs after
 * Spark's own rules, which have by then pushed filters down and pruned columns as for any UDF.
 */
final class ScoreRule extends Rule<LogicalPlan> {
  private static final ScoreRule RULE = new ScoreRule();
  private static final SparkStrategy STRATEGY =
      new SparkStrategy() {
        @Override
        public Seq<SparkPlan> apply(LogicalPlan plan) {
          return seq(
              plan instanceof ScoreNode node
                  ? List.of(node.toExec(planLater(node.children().head())))
                  : List.of());
        }
      };

  /** Adds to the session's extensions, and keeps those of others. */
  static synchronized void install(SparkSession session) {
    ExperimentalMethods extras = session.experimental();
    if (!list(extras.extraStrategies()).contains(STRATEGY)) {
      extras.extraStrategies_$eq(seq(concat(list(extras.extraStrategies()), List.of(STRATEGY))));
    }
    if (!list(extras.extraOptimizations()).contains(RULE)) {
      extras.extraOptimizations_$eq(seq(concat(list(extras.extraOptimizations()), List.of(RULE))));
    }
  }

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    // Spark has yet to make a join of it, and then this rule sees it again.
    if (plan instanceof Subquery subquery && subquery.correlated()) {
      return plan;
    }
    return batched(
        plan.transformAllExpressions(
            Trees.total(e -> e instanceof SqlCall call ? call.unwrapped() : e)));
  }

  private static LogicalPlan batched(LogicalPlan plan) {
    // A batch reads ahead, maybe into the next file, so nothing below a question about the file is
    // batched.
    if (asksForFile(plan)) {
      return plan;
    }
    // A projection and the filter before it share their calls.
    if (plan instanceof Project project
        && project.child() instanceof Filter filter
        && !asksForFile(filter)) {
      return lift(project.mapChildren(child -> child.mapChildren(ScoreRule::batched)));
    }
    LogicalPlan moved = ScoreProjections.around(plan);
    return moved.fastEquals(plan) ? lift(plan.mapChildren(ScoreRule::batched)) : batched(moved);
  }

  private static boolean asksForFile(LogicalPlan plan) {
    return list(plan.expressions()).stream().anyMatch(ScoreRule::asksForFile);
  }

  private static boolean asksForFile(Expression e) {
    return e instanceof InputFileName
        || e instanceof InputFileBlockStart
        || e instanceof InputFileBlockLength
        || list(e.children()).stream().anyMatch(ScoreRule::asksForFile);
  }

  private static LogicalPlan lift(LogicalPlan plan) {
    if (plan instanceof Filter filter) {
      return lift(list(plan.output()), filter).orElse(plan);
    }
    if (!(plan instanceof Project project)) {
      return plan;
    }
    List<NamedExpression> columns = list(project.projectList());
    return (project.child() instanceof Filter filter
            ? lift(columns, filter)
            : Optional.<LogicalPlan>empty())
        .or(
            () ->
                ScoreCall.first(list(plan.expressions()))
                    .map(call -> lift(call, project.child(), List.of(), columns)))
        .orElse(plan);
  }

  /** The conditions without a model go first: they may guard it against nulls, and save work. */
  private static Optional<LogicalPlan> lift(
      List<? extends NamedExpression> columns, Filter filter) {
    List<Expression> early = new ArrayList<>();
    List<Expression> late = new ArrayList<>();
    for (Expression test : Trees.conjuncts(filter.condition())) {
      (test.deterministic() && !ScoreCall.isIn(test) ? early : late).add(test);
    }
    return ScoreCall.first(late)
        .map(call -> lift(call, Trees.filtered(filter.child(), early), late, columns));
  }

  /** Scores the input, filters it, and computes the columns. */
  private static LogicalPlan lift(
      ScoreCall call,
      LogicalPlan input,
      List<Expression> tests,
      List<? extends NamedExpression> columns) {
    Attribute result = call.newResult();
    List<Expression> newTests = tests.stream().map(test -> call.replaced(test, result)).toList();
    List<NamedExpression> newColumns =
        columns.stream()
            .map(column -> (NamedExpression) call.replaced((Expression) column, result))
            .toList();
    AttributeSet inColumns = new Project(seq(newColumns), input).references();
    AttributeSet inTests = Trees.all(newTests).references();
    List<Attribute> kept =
        list(input.output()).stream()
            .filter(column -> inColumns.contains(column) || inTests.contains(column))
            .toList();
    // The call's own inputs may hold further calls.
    LogicalPlan scored =
        call.node(input, kept, result)
            .mapChildren(source -> source.fastEquals(input) ? source : lift(source));
    return lift(new Project(seq(newColumns), Trees.filtered(scored, newTests)));
  }
}
