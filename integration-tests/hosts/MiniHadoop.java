import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

/**
 * Runs Hadoop's mini clusters for HDFS and YARN until it is killed. It is launched from source, so
 * that the build does not depend on them.
 *
 * <p>Arguments: a folder for the clients' settings, and a folder whose files go to the user's home
 * on HDFS. It prints the URI of that home once all is ready.
 */
public final class MiniHadoop {
  public static void main(String[] arguments) throws Exception {
    PrintStream answer = System.out;
    System.setOut(System.err);
    // Hadoop's threads would keep a JVM alive that has failed to start.
    Thread.currentThread()
        .setUncaughtExceptionHandler(
            (thread, failure) -> {
              failure.printStackTrace();
              System.exit(1);
            });
    Configuration settings = new YarnConfiguration();
    settings.set("hadoop.tmp.dir", System.getProperty("java.io.tmpdir"));
    settings.setInt("yarn.minicluster.yarn.nodemanager.resource.memory-mb", 16_384);
    settings.setInt("yarn.nodemanager.resource.cpu-vcores", 32);
    settings.setBoolean("yarn.nodemanager.disk-health-checker.enable", false);
    settings.setInt("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", 200);
    settings.set(
        "yarn.nodemanager.env-whitelist", "JAVA_HOME,JAVA_TOOL_OPTIONS,OMP_WAIT_POLICY,PATH");
    settings.set("yarn.scheduler.capacity.root.queues", "default");
    settings.set("yarn.scheduler.capacity.root.default.capacity", "100");
    settings.set("yarn.scheduler.capacity.maximum-am-resource-percent", "1");

    MiniDFSCluster hdfs = new MiniDFSCluster.Builder(settings).build();
    var files = hdfs.getFileSystem();
    files.copyFromLocalFile(new org.apache.hadoop.fs.Path(arguments[1]), files.getHomeDirectory());

    var yarn = new MiniYARNCluster("yarn", 1, 1, 1);
    yarn.init(settings);
    yarn.start();
    if (!yarn.waitForNodeManagersToConnect(60_000)) {
      throw new IllegalStateException("YARN's node manager has not come");
    }
    try (OutputStream out = Files.newOutputStream(Path.of(arguments[0], "core-site.xml"))) {
      clientSettings(yarn.getConfig()).writeXml(out);
    }
    Files.copy(Path.of(arguments[0], "core-site.xml"), Path.of(arguments[0], "yarn-site.xml"));
    answer.println(files.getHomeDirectory());
    Thread.currentThread().join();
  }

  private static Configuration clientSettings(Configuration all) {
    var some = new Configuration(false);
    for (String name :
        new String[] {
          "fs.defaultFS",
          "dfs.replication",
          YarnConfiguration.RM_ADDRESS,
          YarnConfiguration.RM_SCHEDULER_ADDRESS,
          YarnConfiguration.RM_WEBAPP_ADDRESS
        }) {
      some.set(name, all.get(name));
    }
    return some;
  }
}
