package cortado.ml.internal.input.shuffle;

import cortado.ml.internal.input.ColumnReader;
import cortado.runtime.data.RaggedInputs;
import java.util.List;
import org.apache.spark.sql.Dataset;

/** A DataFrame, and a reader for each field that its rows fill, in their order. */
public record InputRows(
    Dataset<?> data, List<ColumnReader> readers, RaggedInputs ragged, boolean skipInvalid) {}
