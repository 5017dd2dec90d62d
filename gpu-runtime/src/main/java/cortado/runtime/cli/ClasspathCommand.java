package cortado.runtime.cli;

import static java.util.stream.Collectors.joining;

import java.lang.management.ManagementFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "classpath",
    description = "Print the class path for your own program: Cortado, Spark and what they need.")
final class ClasspathCommand extends Subcommand {
  @Option(
      names = "--jvm-options",
      description = "Print the options that Spark and Arrow need from the JVM instead.")
  boolean jvmOptions;

  @Override
  public Integer call() {
    if (jvmOptions) {
      out()
          .println(
              ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
                  .filter(
                      option ->
                          option.matches(
                              "--add-opens=.*|--enable-native-access=.*|-Dio\\.netty\\..*"))
                  .collect(joining(" ")));
    } else {
      out().println(System.getProperty("java.class.path"));
    }
    return 0;
  }
}
