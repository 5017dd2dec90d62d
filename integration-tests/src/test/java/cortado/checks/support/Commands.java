package cortado.checks.support;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import cortado.runtime.cli.Cli;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.List;

/** Runs the Spark-free commands in the tests' own JVM. They have to succeed. */
public final class Commands {
  private record Printed(String out, String err) {}

  private Commands() {}

  public static JsonNode describe(String net) throws IOException {
    return json(List.of("describe", "--json", "--net", net));
  }

  /** Times a few forward passes on {@code cpu}. */
  public static JsonNode timeInference(String net, int batch) throws IOException {
    return json(
        List.of(
            "time",
            "--json",
            "--net=" + net,
            "--mode=infer",
            "--device=cpu",
            "--batch=" + batch,
            "--seconds=0.001"));
  }

  /** Returns the notes. */
  public static String convert(String from, String to, String... options) {
    List<String> arguments = new ArrayList<>(List.of("convert", "--net", from, "--out", to));
    arguments.addAll(List.of(options));
    return run(arguments).err();
  }

  private static JsonNode json(List<String> arguments) throws IOException {
    return new ObjectMapper().readTree(run(arguments).out());
  }

  private static Printed run(List<String> arguments) {
    var out = new StringWriter();
    var err = new StringWriter();
    int status =
        Cli.commandLine()
            .setOut(new PrintWriter(out))
            .setErr(new PrintWriter(err))
            .execute(arguments.toArray(String[]::new));
    assertThat(status).as("%s", err).isZero();
    return new Printed(out.toString(), err.toString());
  }
}
