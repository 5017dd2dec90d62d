package cortado.runtime.solver;

import cortado.kernels.Backend;
import cortado.kernels.Tensor;
import cortado.runtime.plan.Exchange;
import cortado.runtime.plan.ParameterTable;
import cortado.runtime.plan.ParameterTable.Bucket;
import java.nio.FloatBuffer;
import java.util.List;

/** Takes a gradient from its device to an exchange, bucket by bucket, and brings the sum back. */
final class SharedGradient {
  private final List<Bucket> buckets;
  private final Backend backend;
  private final Tensor gradient;
  private float[] host = new float[0];
  private int offered;

  SharedGradient(ParameterTable table, Backend backend, Tensor gradient) {
    buckets = table.buckets();
    this.backend = backend;
    this.gradient = gradient;
  }

  /** Offers the buckets that lie at or above an offset, unless they have gone already. */
  void offerFrom(int offset, Exchange exchange) {
    for (; offered < buckets.size() && buckets.get(offered).from() >= offset; offered++) {
      if (host.length == 0) {
        host = new float[gradient.count()];
      }
      Bucket bucket = buckets.get(offered);
      backend.download(onDevice(bucket), onHost(bucket));
      exchange.offerGradient(host, bucket.from(), bucket.to());
    }
  }

  /** Leaves the sum over all workers on the device. */
  void complete(Exchange exchange) {
    offerFrom(0, exchange);
    offered = 0;
    exchange.awaitGradient();
    buckets.forEach(bucket -> backend.upload(onHost(bucket), onDevice(bucket)));
  }

  private Tensor onDevice(Bucket bucket) {
    return gradient.slice(0, bucket.from(), bucket.to() - bucket.from());
  }

  private FloatBuffer onHost(Bucket bucket) {
    return FloatBuffer.wrap(host).slice(bucket.from(), bucket.to() - bucket.from());
  }
}
