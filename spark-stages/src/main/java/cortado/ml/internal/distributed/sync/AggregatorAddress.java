package cortado.ml.internal.distributed.sync;

import cortado.runtime.collective.Credentials;
import java.io.Serializable;

/**
 * What a worker needs to reach the aggregator of one attempt, and its peers. It travels with the
 * task, through Spark's own connections.
 */
record AggregatorAddress(String host, int port, Credentials credentials, int workers)
    implements Serializable {
  @Override
  public String toString() {
    return host + ":" + port;
  }
}
