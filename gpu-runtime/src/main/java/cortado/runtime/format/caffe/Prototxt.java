package cortado.runtime.format.caffe;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import com.google.protobuf.TextFormat;
import com.google.protobuf.TextFormatParseInfoTree;
import cortado.runtime.BadInputException;
import cortado.runtime.format.schema.Caffe;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Parses protobuf's text format, and words its errors for someone who is editing the file. */
public final class Prototxt {
  private static final int MAX_CHARACTERS = 64 << 20;
  private static final double LEAST_SIMILARITY = 0.45;
  private static final Pattern UNKNOWN_FIELD =
      Pattern.compile("(\\d+):\\d+:\\s+caffe\\.(\\w+)\\.(\\S+)");
  private static final Pattern UNKNOWN_VALUE =
      Pattern.compile(
          "Enum type \"caffe\\.(?:(\\w+)\\.)?(\\w+)\" has no value (?:named|with number) (.*)\\.");

  /** The logging system holds its loggers weakly, and would forget this one's level. */
  private static final Logger PARSER_LOG = Logger.getLogger(TextFormat.class.getName());

  static {
    // The parser would print a warning for each unknown field, before the error that explains it.
    PARSER_LOG.setLevel(Level.SEVERE);
  }

  private Prototxt() {}

  /** Fills {@code message} and returns where each of its fields stood. */
  public static TextFormatParseInfoTree parse(String source, String text, Message.Builder message) {
    if (text.length() > MAX_CHARACTERS) {
      throw new BadInputException(
          source
              + " has "
              + text.length()
              + " characters; the limit for a prototxt is "
              + MAX_CHARACTERS);
    }
    if (text.indexOf('\0') >= 0) {
      throw new BadInputException(
          source
              + " is binary or UTF-16; expected prototxt text in UTF-8, or an ONNX model under a"
              + " name that ends in .onnx");
    }
    var places = TextFormatParseInfoTree.builder();
    try {
      TextFormat.Parser.newBuilder()
          .setSingularOverwritePolicy(
              TextFormat.Parser.SingularOverwritePolicy.FORBID_SINGULAR_OVERWRITES)
          .setParseInfoTreeBuilder(places)
          .build()
          .merge(withoutMark(text), message);
    } catch (TextFormat.ParseException e) {
      throw new BadInputException(explain(source, text, e), e);
    }
    if (!message.isInitialized()) {
      throw new BadInputException(
          source + ": required fields are missing: " + message.getInitializationErrorString());
    }
    return places.build();
  }

  /** Fills {@code message} from a text whose only mistakes are unknown fields, if it is one. */
  static Optional<TextFormatParseInfoTree> parseKnownFields(String text, Message.Builder message) {
    var places = TextFormatParseInfoTree.builder();
    if (text.length() > MAX_CHARACTERS) {
      return Optional.empty();
    }
    try {
      TextFormat.Parser.newBuilder()
          .setAllowUnknownFields(true)
          .setParseInfoTreeBuilder(places)
          .build()
          .merge(withoutMark(text), message);
    } catch (TextFormat.ParseException another) {
      return Optional.empty();
    }
    return Optional.of(places.build());
  }

  private static String withoutMark(String text) {
    return text.startsWith("\uFEFF") ? text.substring(1) : text;
  }

  private static String explain(String source, String text, TextFormat.ParseException e) {
    String reason = String.valueOf(e.getMessage()).replaceFirst("^\\d+:\\d+: ", "");
    int line = e.getLine();
    Matcher field = UNKNOWN_FIELD.matcher(reason);
    Matcher value = UNKNOWN_VALUE.matcher(reason);
    if (field.find()) {
      line = Integer.parseInt(field.group(1));
      Descriptor owner = Caffe.getDescriptor().findMessageTypeByName(field.group(2));
      List<String> names = owner.getFields().stream().map(FieldDescriptor::getName).toList();
      String given = field.group(3);
      reason =
          "unknown field \"%s\"; expected one of %s%s"
              .formatted(
                  given,
                  String.join(", ", names),
                  names.stream()
                      .filter(name -> similarity(given, name) > LEAST_SIMILARITY)
                      .max(Comparator.comparingDouble(name -> similarity(given, name)))
                      .map(name -> ". Did you mean " + name + "?")
                      .orElse(""));
    } else if (value.find()) {
      var type =
          value.group(1) == null
              ? Caffe.getDescriptor().findEnumTypeByName(value.group(2))
              : Caffe.getDescriptor()
                  .findMessageTypeByName(value.group(1))
                  .findEnumTypeByName(value.group(2));
      reason =
          "unknown value "
              + value.group(3)
              + "; expected one of "
              + type.getValues().stream().map(EnumValueDescriptor::getName).collect(joining(", "));
    }
    String quoted = text.lines().skip(Math.max(line - 1, 0)).findFirst().orElse("").strip();
    return source
        + ":"
        + line
        + ": "
        + shorten(reason.replace("caffe.", ""), 2000)
        + (quoted.isEmpty() ? "" : "\n  " + shorten(quoted, 200));
  }

  /**
   * Dice's coefficient of two names' pairs of letters, without the ending that many fields share.
   */
  private static double similarity(String first, String second) {
    Set<String> ours = letterPairs(first);
    Set<String> theirs = letterPairs(second);
    return 2.0
        * (double) ours.stream().filter(theirs::contains).count()
        / (ours.size() + theirs.size());
  }

  private static Set<String> letterPairs(String name) {
    String stem = name.replaceFirst("_param$", "").toLowerCase(Locale.ROOT);
    return IntStream.range(1, stem.length())
        .mapToObj(end -> stem.substring(end - 1, end + 1))
        .collect(toSet());
  }

  private static String shorten(String text, int length) {
    return text.length() <= length ? text : text.substring(0, length) + "...";
  }
}
