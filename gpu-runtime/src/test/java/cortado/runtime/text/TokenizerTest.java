package cortado.runtime.text;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.node.ObjectNode;
import cortado.runtime.BadInputException;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TokenizerTest {
  private static final List<String> WORDS = List.of("a", "b", "cafe", "##s", "中", "😀", "Café");
  private static final String JSON = TinyTokenizers.definition(WORDS).toString();
  private static final String GENERIC = "{\"tokenizer_class\": \"PreTrainedTokenizerFast\"}";

  /** Takes names and contents in turn. */
  private static Tokenizer of(String modelType, String... files) {
    Map<String, byte[]> bytes = new HashMap<>();
    for (int i = 0; i < files.length; i += 2) {
      bytes.put(files[i], files[i + 1].getBytes(UTF_8));
    }
    return Tokenizer.of("tiny", modelType, bytes);
  }

  private static Tokenizer bert(String settings) {
    return of("bert", "tokenizer.json", JSON, "tokenizer_config.json", settings);
  }

  private static String with(String key, String value) throws IOException {
    ObjectNode json = TinyTokenizers.definition(WORDS);
    return json.set(key, TokenizerFiles.JSON.readTree(value)).toString();
  }

  @Test
  void oddTextsGetTheirIds() {
    Tokenizer tokenizer = bert("{}");
    assertThat(tokenizer.encode("", 8).ids()).containsExactly(2, 3);
    assertThat(tokenizer.encode("CAFÉS中中 😀 x [SEP]", 16).ids())
        .containsExactly(2, 7, 8, 9, 9, 10, 1, 3, 3);
    assertThat(tokenizer.encode("\uD83D 😀 \0a", 8).ids()).containsExactly(2, 10, 5, 3);
  }

  @Test
  void theSettingsWinOverTokenizerJson() throws IOException {
    Tokenizer cased = bert("{\"do_lower_case\": false}");
    assertThat(cased.encode("Café", 8).ids()).containsExactly(2, 11, 3);
    for (String json :
        List.of(
            with(
                "truncation", "{\"max_length\": 3, \"strategy\": \"LongestFirst\", \"stride\": 0}"),
            with("padding", "{\"strategy\": {\"Fixed\": 9}, \"direction\": \"Right\"}"))) {
      Tokenizer generic = of("bert", "tokenizer.json", json, "tokenizer_config.json", GENERIC);
      assertThat(generic.encode("a b a", 8).ids()).containsExactly(2, 5, 6, 5, 3);
    }
  }

  @Test
  void vocabularyFilesStandInForTokenizerJson() {
    Tokenizer wordPiece =
        of(
            "distilbert",
            "vocab.txt",
            "[PAD]\r\n[UNK]\r\n[CLS]\r\n[SEP]\r\n\u2028\r\n[MASK]\r\na\r\n",
            "added_tokens.json",
            "{\"second\": 8, \"first\": 7}");
    assertThat(wordPiece.encode("a First second", 8).ids()).containsExactly(2, 6, 7, 8, 3);
    Tokenizer bytePairs =
        of(
            "roberta",
            "vocab.json",
            "{\"<s>\": 0, \"<pad>\": 1, \"</s>\": 2, \"<unk>\": 3, \"a\": 4, \"Ġ\": 5, \"Ġa\": 6}",
            "merges.txt",
            "#version: 0.2\nĠ a\n");
    Tokens pair = bytePairs.encode("a a", "a", 16);
    assertThat(pair.ids()).containsExactly(0, 4, 6, 2, 2, 4, 2);
    assertThat(pair.typeIds()).containsOnly(0);
  }

  /** The counts are those of Python's tokenizers. */
  @ParameterizedTest
  @CsvSource({
    "10, 3, 4, 3, 4", "10, 4, 3, 4, 3", "10, 3, 30, 3, 4", "10, 30, 2, 5, 2", "10, 5, 5, 3, 4",
    "10, 9, 8, 4, 3", "11, 9, 8, 4, 4", "10, 0, 30, 0, 7", "10, 30, 0, 7, 0", "10, 2, 1, 2, 1",
    "10, 9001, 9000, 4, 3", "10, 9000, 9001, 3, 4"
  })
  void theLongerTextOfAPairIsTruncatedFirst(int limit, int as, int bs, int keptAs, int keptBs) {
    Tokens tokens = bert("{}").encode("a ".repeat(as), "b ".repeat(bs), limit);
    assertThat(IntStream.of(tokens.ids()).filter(id -> id == 5)).hasSize(keptAs);
    assertThat(IntStream.of(tokens.ids()).filter(id -> id == 6)).hasSize(keptBs);
    assertThat(IntStream.of(tokens.typeIds()).sum()).isEqualTo(keptBs + 1);
    assertThat(tokens.truncated()).isEqualTo(as + bs > limit - 3);
  }

  @Test
  void onlyAnEndOfALongTextIsRead() {
    Tokenizer tokenizer = bert("{}");
    assertThat(tokenizer.encode("a b", 4).truncated()).isFalse();
    assertThat(tokenizer.encode("a b a", 4).truncated()).isTrue();
    String text = "a " + "b ".repeat(20_000_000) + "cafe";
    assertThat(tokenizer.encode(text, 4).ids()).containsExactly(2, 5, 6, 3);
    assertThat(bert("{\"truncation_side\": \"left\"}").encode(text, 4).ids())
        .containsExactly(2, 6, 7, 3);
    Tokens sparse = tokenizer.encode(" ".repeat(30_000) + "a", 4);
    assertThat(sparse.ids()).containsExactly(2, 5, 3);
    assertThat(sparse.truncated()).isFalse();
    assertThat(tokenizer.encode(" ".repeat(Excerpt.MAX_CHARACTERS) + "a", 4).truncated()).isTrue();
    assertThatThrownBy(() -> tokenizer.encode("a", "b", 3)).hasMessageContaining("maxTokens is 3");
  }

  @Test
  void aCopyServesManyThreads() throws Exception {
    var bytes = new ByteArrayOutputStream();
    try (var out = new ObjectOutputStream(bytes)) {
      out.writeObject(bert("{}"));
    }
    var copy =
        (Tokenizer)
            new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    IntStream.range(0, 2000)
        .parallel()
        .forEach(i -> assertThat(copy.encode("a ".repeat(i % 9), 16).ids()).hasSize(2 + i % 9));
  }

  @Test
  void anotherClassLoaderLoadsItsOwnLibrary() throws Exception {
    assertThat(bert("{}").specialTokens(true)).isEqualTo(3);
    List<URL> path = new ArrayList<>();
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      path.add(new File(entry).toURI().toURL());
    }
    try (var loader =
        new URLClassLoader(path.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
      Class<?> other = loader.loadClass(Tokenizer.class.getName());
      Object tokenizer =
          other
              .getMethod("of", String.class, String.class, Map.class)
              .invoke(null, "tiny", "bert", Map.of("tokenizer.json", JSON.getBytes(UTF_8)));
      Object tokens = other.getMethod("encode", String.class, int.class).invoke(tokenizer, "b", 8);
      assertThat((int[]) tokens.getClass().getMethod("ids").invoke(tokens))
          .containsExactly(2, 6, 3);
    }
  }

  /** The library would end the JVM on most of these. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          normalizer | {"type": "Precompiled", "precompiled_charsmap": "?"} | is damaged
          normalizer | {"type": "Precompiled", "precompiled_charsmap": "BAAAAAAAAAA="} | is damaged
          normalizer | {"type": "Replace", "pattern": {"Regex": "^"}, "content": "x"} | empty text
          pre_tokenizer | {"type": "FixedLength", "length": 0} | "FixedLength" is not supported
          post_processor | {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "x"}}]} | no id
          added_tokens | [{"id": 12, "content": "\\u200b", "normalized": true}] | U+200B
          model | {"type": "BPE", "continuing_subword_prefix": "##", "vocab": {"a": 0}, "merges": ["a a"]} | prefix
          model | {"type": "BPE", "vocab": {"a": 0}, "merges": ["a b"]} | library refuses it
          model | {} | vocabulary is empty
          """)
  void aDamagedDefinitionIsRefused(String key, String value, String cause) throws IOException {
    String json = with(key, value);
    assertThatThrownBy(() -> of("bert", "tokenizer.json", json, "tokenizer_config.json", GENERIC))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("the tokenizer of tiny", cause);
  }

  @Test
  void missingAndUnsupportedFilesAreNamed() {
    assertThatThrownBy(() -> of("roberta", "vocab.json", "{}"))
        .hasMessageContainingAll(
            "no tokenizer.json, nor vocab.json with merges.txt", "save_pretrained");
    assertThatThrownBy(() -> of("bert", "tokenizer.json", JSON.substring(0, 99)))
        .hasMessageContainingAll("tokenizer.json is truncated", "again");
    assertThatThrownBy(() -> bert("{\"split_special_tokens\": true}"))
        .hasMessageContaining("split_special_tokens");
    String japanese = "{\"tokenizer_class\": \"BertJapaneseTokenizer\"}";
    assertThatThrownBy(() -> of("bert", "tokenizer.json", JSON, "config.json", japanese))
        .hasMessageContaining("BertJapaneseTokenizer is not supported");
  }

  /**
   * DJL's API jar holds the code that contacts other hosts, and its own tokenizer needs that jar.
   */
  @Test
  void djlsOwnClassesCannotBeLoaded() {
    for (String name :
        List.of(
            "ai.djl.util.Ec2Utils",
            "ai.djl.huggingface.tokenizers.HuggingFaceTokenizer",
            "ai.djl.huggingface.tokenizers.jni.LibUtils")) {
      assertThatThrownBy(
              () -> Class.forName(name, false, getClass().getClassLoader()).getDeclaredMethods())
          .isInstanceOfAny(ClassNotFoundException.class, NoClassDefFoundError.class);
    }
  }
}
