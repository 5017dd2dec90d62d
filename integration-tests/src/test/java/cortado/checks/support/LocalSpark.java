package cortado.checks.support;

import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;

/**
 * Spark in the tests' own JVM. A test class that extends this has one session for all its tests.
 */
public abstract class LocalSpark {
  protected static SparkSession spark;

  public static SparkSession start() {
    return SparkSession.builder()
        .master("local[2]")
        .config("spark.ui.enabled", false)
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.sql.shuffle.partitions", 2)
        .getOrCreate();
  }

  @BeforeAll
  protected static void startSession() {
    spark = start();
  }

  @AfterAll
  protected static void stopSession() {
    spark.stop();
  }
}
