package cortado.ml.internal.input.statistics;

import java.io.Serializable;
import org.apache.spark.sql.catalyst.InternalRow;

/** A {@link Fold} of rows in Spark's own form. */
public interface RowFold<T extends Serializable> extends Fold<InternalRow, T> {}
