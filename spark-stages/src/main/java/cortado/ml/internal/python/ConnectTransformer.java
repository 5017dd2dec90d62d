package cortado.ml.internal.python;

import cortado.ml.internal.catalyst.Attachment;
import java.util.List;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.Params;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * Runs {@link Calls#transform} for a Connect client, or {@link Calls#answer}, whose JSON comes back
 * as a frame of one cell.
 */
public final class ConnectTransformer extends Transformer {
  private static final long serialVersionUID = 1;

  private final String uid;

  /** For Spark's {@code ServiceLoader} only. */
  public ConnectTransformer() {
    this("cortadoConnectTransformer");
  }

  public ConnectTransformer(String uid) {
    this.uid = uid;
  }

  @Override
  public String uid() {
    return uid;
  }

  public Param<String> request() {
    return new Param<>(uid, "request", "the call, as JSON");
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    String request = getOrDefault(request());
    Attachment held = Attachment.detach(data);
    if (Request.parse(request).method().equals("transform")) {
      return Calls.transform((Params) held.value(), request, held.data());
    }
    String answer = Calls.answer((Params) held.value(), request, held.data());
    return data.sparkSession()
        .createDataFrame(
            List.of(RowFactory.create(answer)),
            new StructType().add("answer", DataTypes.StringType));
  }

  @Override
  public StructType transformSchema(StructType schema) {
    throw new UnsupportedOperationException("the columns depend on a stage that the rows carry");
  }

  @Override
  public ConnectTransformer copy(ParamMap extra) {
    return defaultCopy(extra);
  }
}
