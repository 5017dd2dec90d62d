package cortado.ml.cli.data;

import static java.util.stream.Collectors.joining;

import java.util.Objects;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;

/** Turns one of Spark's nested failures into a line for the user. */
public final class RootCause {
  private RootCause() {}

  /** Returns the first lines of the root cause. */
  public static String message(Throwable failure) {
    Throwable root = ExceptionUtils.getRootCause(failure);
    String text =
        root instanceof NumberFormatException
            ? "not a number: " + root.getMessage()
            : Objects.requireNonNullElse(root.getMessage(), root.toString());
    return StringUtils.abbreviate(
        text.lines().limit(3).collect(joining(" ")).replaceAll("\\p{Cntrl}", " "), 400);
  }
}
