package cortado.runtime.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import cortado.runtime.BadInputException;
import cortado.runtime.text.TokenizerDefinition.Built;
import java.io.Serializable;
import java.lang.ref.WeakReference;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A Hugging Face model's tokenizer. It gives the ids that {@code transformers} gives with {@code
 * truncation=True} and no padding. Threads may share it, and all copies in a JVM share one native
 * tokenizer.
 */
public final class Tokenizer implements Serializable {
  /** The files that can have a say in a tokenizer. */
  public static final List<String> FILES =
      List.of(
          "tokenizer.json",
          "tokenizer_config.json",
          "special_tokens_map.json",
          "added_tokens.json",
          "vocab.txt",
          "vocab.json",
          "merges.txt");

  private static final long serialVersionUID = 1;

  private static final Map<String, WeakReference<Built>> IN_USE = new HashMap<>();

  /** The latest ones outlive their tasks, because a large one takes seconds to build. */
  private static final Deque<Built> LATEST = new ArrayDeque<>();

  private static final int KEPT = 2;

  private final String source;
  private final String modelType;
  private final String modelsClass;
  private final TreeMap<String, byte[]> files;
  private final boolean lowersCase;
  private final String digest;
  private transient volatile @Nullable Built built;

  private Tokenizer(String source, String modelType, Map<String, byte[]> all, boolean lowersCase) {
    this.lowersCase = lowersCase;
    this.source = source;
    this.modelType = modelType;
    modelsClass = new TokenizerFiles(all).object("config.json").path("tokenizer_class").asText("");
    files = new TreeMap<>(all);
    files.keySet().retainAll(FILES);
    digest = digest(modelType + "/" + modelsClass + "/" + lowersCase, files);
  }

  /**
   * Reads a tokenizer, or throws {@link BadInputException}.
   *
   * @param source the model's name or folder, for errors
   * @param modelType the {@code model_type} of config.json
   * @param files by name, those of {@link #FILES} that the model has, and config.json, which may
   *     name the {@code tokenizer_class}
   */
  public static Tokenizer of(String source, String modelType, Map<String, byte[]> files) {
    return of(source, modelType, files, false);
  }

  /** With {@code lowersCase}, all but a text's special tokens first becomes lower case. */
  public static Tokenizer of(
      String source, String modelType, Map<String, byte[]> files, boolean lowersCase) {
    var tokenizer = new Tokenizer(source, modelType, files, lowersCase);
    tokenizer.built();
    return tokenizer;
  }

  /** Returns at most {@code maxTokens} tokens, the special ones included. */
  public Tokens encode(String text, int maxTokens) {
    int room = room(maxTokens, false);
    Excerpt only = read(text, room);
    return built().template().apply(only.exceeds(room), only.keep(room));
  }

  /**
   * Joins two texts, or takes the first alone if {@code pair} is null. The longer one is truncated
   * first, and keeps the odd token if both are.
   */
  public Tokens encode(String text, @Nullable String pair, int maxTokens) {
    if (pair == null) {
      return encode(text, maxTokens);
    }
    int room = room(maxTokens, true);
    Excerpt first = read(text, room);
    Excerpt second = read(pair, room);
    boolean shareOddRoom = room % 2 == 1 && Math.min(first.length(), second.length()) > room / 2;
    if (shareOddRoom) {
      first = first.isWhole() ? first : read(text, Math.max(room, Excerpt.FAR));
      second = second.isWhole() ? second : read(pair, Math.max(room, Excerpt.FAR));
    }
    int ofShorter = Math.min(Math.min(first.length(), second.length()), room / 2);
    int ofFirst = first.length() > second.length() ? room - ofShorter : ofShorter;
    return built()
        .template()
        .apply(
            first.exceeds(ofFirst) || second.exceeds(room - ofFirst),
            first.keep(ofFirst),
            second.keep(room - ofFirst));
  }

  /** Returns how many special tokens are added to one text or to a pair. */
  public int specialTokens(boolean pair) {
    return built().template().specialTokens(pair);
  }

  private Excerpt read(String text, int wanted) {
    return Excerpt.of(built().tokenizer(), text, wanted, built().keepsEnd());
  }

  private int room(int maxTokens, boolean pair) {
    int special = specialTokens(pair);
    if (maxTokens <= special) {
      throw new BadInputException(
          "maxTokens is %d, which leaves no room beside the %d special tokens of %s"
              .formatted(maxTokens, special, source));
    }
    return maxTokens - special;
  }

  private Built built() {
    Built known = built;
    if (known == null) {
      known = shared();
      built = known;
    }
    return known;
  }

  private Built shared() {
    synchronized (IN_USE) {
      IN_USE.values().removeIf(reference -> reference.refersTo(null));
      WeakReference<Built> reference = IN_USE.get(digest);
      Built known = reference == null ? null : reference.get();
      if (known == null) {
        known = build();
        IN_USE.put(digest, new WeakReference<>(known));
      }
      LATEST.remove(known);
      LATEST.addFirst(known);
      if (LATEST.size() > KEPT) {
        LATEST.removeLast();
      }
      return known;
    }
  }

  private Built build() {
    try {
      return new TokenizerDefinition(new TokenizerFiles(files), modelType, modelsClass)
          .build(lowersCase);
    } catch (BadInputException e) {
      String reason = String.valueOf(e.getMessage());
      throw new BadInputException(
          "the tokenizer of %s cannot be used: %s%s"
              .formatted(
                  source,
                  reason,
                  reason.contains("; ") ? "" : "; fetch its files again, or choose another model"),
          e);
    }
  }

  private static String digest(String kind, Map<String, byte[]> files) {
    try {
      var digest = MessageDigest.getInstance("SHA-256");
      digest.update(kind.getBytes(UTF_8));
      files.forEach(
          (name, bytes) -> {
            digest.update(("/" + name + "/" + bytes.length + "/").getBytes(UTF_8));
            digest.update(bytes);
          });
      return HexFormat.of().formatHex(digest.digest());
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }
}
