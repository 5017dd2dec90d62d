package cortado.ml.internal.scoring;

import static cortado.ml.internal.catalyst.SparkInternals.list;
import static cortado.ml.internal.catalyst.SparkInternals.seq;

import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Unevaluable;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Seq;

/**
 * A call of a registered model, until {@link ScoreRule} unwraps it. It names the result's column as
 * the user wrote the call.
 *
 * <p>It claims to be {@link Unevaluable}, so that Catalyst does not score rows from {@code
 * createDataFrame} one by one on the driver. Yet it can be evaluated, as the pruning of partitions
 * does before that rule runs.
 */
public final class SqlCall extends Expression implements Unevaluable, Serializable {
  private static final long serialVersionUID = 1;

  private final String text;
  private final Expression body;

  public SqlCall(String text, Expression body) {
    this.text = text;
    this.body = body;
  }

  /** Returns the value of a call on constants, such as a search's query, and else the body. */
  Expression unwrapped() {
    if (!deterministic() || !isConstant(body)) {
      return body;
    }
    try {
      return new Literal(body.eval(InternalRow.empty()), dataType());
    } catch (Exception e) { // The query may never need the value. If it does, a task fails alike.
      return body;
    }
  }

  private static boolean isConstant(Expression e) {
    return e.children().isEmpty()
        ? e instanceof Literal
        : list(e.children()).stream().allMatch(SqlCall::isConstant);
  }

  @Override
  public @Nullable Object eval(InternalRow row) {
    return body.eval(row);
  }

  @Override
  public ExprCode doGenCode(CodegenContext context, ExprCode result) {
    return body.genCode(context);
  }

  @Override
  public DataType dataType() {
    return body.dataType();
  }

  @Override
  public boolean nullable() {
    return true;
  }

  @Override
  public String sql() {
    return text;
  }

  @Override
  public String toString() {
    return text;
  }

  @Override
  public Seq<Expression> children() {
    return seq(List.of(body));
  }

  @Override
  public Expression withNewChildrenInternal(IndexedSeq<Expression> children) {
    return new SqlCall(text, children.head());
  }

  @Override
  public int productArity() {
    return 2;
  }

  @Override
  public Object productElement(int index) {
    return List.of(text, body).get(index);
  }

  @Override
  public boolean canEqual(Object other) {
    return other instanceof SqlCall;
  }

  /** Two spellings of one call are equal, so that GROUP BY matches them. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof SqlCall call && body.equals(call.body);
  }

  @Override
  public int hashCode() {
    return body.hashCode();
  }
}
