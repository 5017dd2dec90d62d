package cortado.runtime.optim;

import cortado.kernels.Backend;
import cortado.kernels.Tensor;
import cortado.runtime.layout.GradientLayout;
import cortado.runtime.layout.GradientLayout.Bucket;
import cortado.runtime.program.Exchange;
import cortado.runtime.program.Net;
import java.nio.FloatBuffer;
import java.util.List;

/**
 * Takes the flat gradient from its device to an exchange, bucket by bucket, and brings the sum
 * back.
 */
final class SharedGradient {
  private final List<Bucket> buckets;
  private final Backend backend;
  private final Tensor gradient;
  private float[] host = new float[0];
  private int offered;

  SharedGradient(GradientLayout layout, Backend backend, Tensor gradient) {
    buckets = layout.buckets();
    this.backend = backend;
    this.gradient = gradient;
  }

  /** Runs a net's backward pass, and offers each bucket while the later ones are computed. */
  void backward(Net net, Exchange exchange) {
    net.backward(buckets, bucket -> offer(bucket, exchange));
  }

  /** Offers what is left, and leaves the sum over all workers on the device. */
  void complete(Exchange exchange) {
    buckets.subList(offered, buckets.size()).forEach(bucket -> offer(bucket, exchange));
    offered = 0;
    exchange.awaitGradient();
    buckets.forEach(bucket -> backend.upload(onHost(bucket), onDevice(bucket)));
  }

  private void offer(Bucket bucket, Exchange exchange) {
    if (host.length == 0) {
      host = new float[gradient.count()];
    }
    backend.download(onDevice(bucket), onHost(bucket));
    exchange.offerGradient(host, bucket.from(), bucket.to());
    offered++;
  }

  private Tensor onDevice(Bucket bucket) {
    return gradient.slice(0, bucket.from(), bucket.to() - bucket.from());
  }

  private FloatBuffer onHost(Bucket bucket) {
    return FloatBuffer.wrap(host).slice(bucket.from(), bucket.to() - bucket.from());
  }
}
