package cortado.ml.internal.catalyst;

import java.time.Duration;
import org.apache.spark.SparkConf;

/** A timeout, as a number of the executors' heartbeats. */
record Heartbeats(Duration interval, long allowed) {
  static Heartbeats of(SparkConf conf, Duration timeout) {
    long millis = conf.getTimeAsMs("spark.executor.heartbeatInterval", "10s");
    // A new executor's first heartbeat takes up to two intervals.
    return new Heartbeats(
        Duration.ofMillis(millis), Math.max((timeout.toMillis() + millis - 1) / millis, 2));
  }

  Duration timeout() {
    return interval.multipliedBy(allowed);
  }
}
