package cortado.ml.cli;

import cortado.runtime.cli.Cli;

/** Runs one of Cortado's commands. */
public final class Main {
  private Main() {}

  public static void main(String[] args) {
    System.exit(Cli.commandLine(new DemoCommand()).execute(args));
  }
}
