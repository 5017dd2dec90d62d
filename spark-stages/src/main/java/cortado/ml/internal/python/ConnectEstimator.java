package cortado.ml.internal.python;

import cortado.ml.internal.catalyst.Attachment;
import cortado.ml.internal.fit.ModelSizeLimit;
import org.apache.spark.ml.Estimator;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.Params;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.RuntimeConfig;
import org.apache.spark.sql.types.StructType;

/** Runs {@link Calls#make} for a Connect client: only a fit can put a model in the cache. */
public final class ConnectEstimator extends Estimator<CachedStage> {
  private static final long serialVersionUID = 1;
  private static final String CACHE = "spark.connect.session.connectML.mlCache.memoryControl.";

  private final String uid;

  /** For Spark's {@code ServiceLoader} only. */
  public ConnectEstimator() {
    this("cortadoConnectEstimator");
  }

  public ConnectEstimator(String uid) {
    this.uid = uid;
  }

  @Override
  public String uid() {
    return uid;
  }

  public Param<String> request() {
    return new Param<>(uid, "request", "the call, as JSON");
  }

  /** Any initial model is attached over any held stage. */
  @Override
  public CachedStage fit(Dataset<?> data) {
    String request = getOrDefault(request());
    boolean hasInitial = Request.parse(request).method().equals("setInitialModel");
    Attachment initial = hasInitial ? Attachment.detach(data) : new Attachment(null, data.toDF());
    Attachment held = Attachment.detach(initial.data());
    return new CachedStage(
        limit(data.sparkSession().conf())
            .during(
                () ->
                    Calls.make(
                        (Params) held.value(), request, held.data(), (Params) initial.value())));
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return schema;
  }

  @Override
  public ConnectEstimator copy(ParamMap extra) {
    return defaultCopy(extra);
  }

  /** The server itself would refuse a large model only after its fit. */
  private static ModelSizeLimit limit(RuntimeConfig settings) {
    String size = CACHE + "maxModelSize";
    return new ModelSizeLimit(
        Boolean.parseBoolean(settings.get(CACHE + "enabled"))
            ? JavaUtils.byteStringAsBytes(settings.get(size))
            : Long.MAX_VALUE,
        size);
  }
}
