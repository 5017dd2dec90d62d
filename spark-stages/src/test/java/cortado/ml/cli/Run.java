package cortado.ml.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import cortado.ml.Fixtures;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;

/** One finished command, run in this JVM on the tests' session. */
record Run(int status, String out, String err) {
  static Run of(Object... arguments) {
    SparkSession.setActiveSession(Fixtures.SPARK);
    var out = new StringWriter();
    var err = new StringWriter();
    int status =
        Main.commandLine()
            .setOut(new PrintWriter(out))
            .setErr(new PrintWriter(err))
            .execute(Stream.of(arguments).map(Object::toString).toArray(String[]::new));
    return new Run(status, out.toString(), err.toString());
  }

  /** Runs a command with more arguments at its end. */
  static Run with(Object[] command, Object... more) {
    return of(Stream.concat(Stream.of(command), Stream.of(more)).toArray());
  }

  String success() {
    assertThat(status).as(err).isZero();
    return out;
  }

  JsonNode json() throws IOException {
    return new ObjectMapper().readTree(success());
  }

  void isRefused(String... parts) {
    assertThat(status).as("%s%s", out, err).isEqualTo(2);
    assertThat(err).contains(parts).doesNotContain("\tat ", "cortado_");
  }
}
