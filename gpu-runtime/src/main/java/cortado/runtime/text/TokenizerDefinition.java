package cortado.runtime.text;

import static cortado.runtime.text.TokenizerFiles.JSON;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import cortado.runtime.BadInputException;
import java.util.HashMap;
import java.util.Map;
import java.util.function.ToIntFunction;

/** Makes of a model's files the tokenizer that {@code AutoTokenizer.from_pretrained} makes. */
final class TokenizerDefinition {

  private final TokenizerFiles files;
  private final ObjectNode given;
  private final ObjectNode settings;
  private final TokenizerClass kind;
  private final AddedTokens added;

  /** The steps up to the ids: no truncation, special tokens, padding or decoding. */
  private final ObjectNode steps = JSON.createObjectNode().put("version", "1.0");

  /**
   * The result.
   *
   * @param keepsEnd whether truncation drops the start of a text
   */
  record Built(NativeTokenizer tokenizer, TokenTemplate template, boolean keepsEnd) {}

  /** {@code modelsClass} is the {@code tokenizer_class} of config.json, or empty. */
  TokenizerDefinition(TokenizerFiles files, String modelType, String modelsClass) {
    this.files = files;
    given = files.object("tokenizer.json");
    settings = files.object("tokenizer_config.json");
    kind = TokenizerClass.of(settings.path("tokenizer_class").asText(modelsClass), modelType);
    added = new AddedTokens(files, kind, given, settings);
  }

  Built build(boolean lowersCase) {
    requireSupported();
    switch (kind) {
      case BERT, DISTILBERT, MPNET -> wordPiece();
      case ROBERTA -> bytePairs();
      case XLM_ROBERTA -> unigram();
      case GENERIC -> {
        steps.set("normalizer", given.get("normalizer"));
        steps.set("pre_tokenizer", given.get("pre_tokenizer"));
        steps.set("model", given.get("model"));
        if (steps.get("model") instanceof ObjectNode model) {
          // It would make the ids of a text random.
          model.remove("dropout");
        }
      }
    }
    if (lowersCase) {
      lowerCaseFirst();
    }
    JsonNode vocabulary = steps.at("/model/vocab");
    Map<String, Integer> ids = ids(vocabulary);
    steps.set("added_tokens", added.numbered(ids, vocabulary.size()));
    TokenTemplate template = template(role -> requireNonNull(ids.get(added.role(role))));
    PanicGuard.check(steps);
    String side =
        settings.path("truncation_side").asText(given.at("/truncation/direction").asText());
    return new Built(
        new NativeTokenizer(steps.toString()),
        givesTypes() ? template : template.withoutTypes(),
        side.equalsIgnoreCase("left"));
  }

  private void requireSupported() {
    if (!files.has("tokenizer.json")
        && (kind.vocabularyFiles.isEmpty()
            || !kind.vocabularyFiles.stream().allMatch(files::has))) {
      throw new BadInputException(
          "there is no tokenizer.json%s; write it with AutoTokenizer.from_pretrained(...).save_pretrained(folder)"
              .formatted(
                  kind.vocabularyFiles.isEmpty()
                      ? ""
                      : ", nor " + String.join(" with ", kind.vocabularyFiles)));
    }
    if (settings.path("split_special_tokens").asBoolean()) {
      throw new BadInputException(
          "split_special_tokens in tokenizer_config.json is not supported; set it to false");
    }
  }

  private void lowerCaseFirst() {
    JsonNode own = steps.path("normalizer");
    if (!own.findValuesAsText("type").contains("Lowercase")) {
      var all = steps.putObject("normalizer").put("type", "Sequence").putArray("normalizers");
      all.addObject().put("type", "Lowercase");
      if (own.isObject()) {
        all.add(own);
      }
    }
  }

  private void wordPiece() {
    steps
        .putObject("normalizer")
        .put("type", "BertNormalizer")
        .put("clean_text", true)
        .put("handle_chinese_chars", settings.path("tokenize_chinese_chars").asBoolean(true))
        .put("lowercase", settings.path("do_lower_case").asBoolean(true))
        .set("strip_accents", settings.get("strip_accents"));
    steps.putObject("pre_tokenizer").put("type", "BertPreTokenizer");
    JsonNode vocabulary =
        files.has("tokenizer.json") ? given.at("/model/vocab") : files.wordPieces();
    if (!vocabulary.isEmpty() && !vocabulary.has(added.role("unk"))) {
      throw new BadInputException("its vocabulary lacks the unk_token " + added.role("unk"));
    }
    steps
        .putObject("model")
        .put("type", "WordPiece")
        .put("unk_token", added.role("unk"))
        .put("continuing_subword_prefix", "##")
        .put("max_input_chars_per_word", 100)
        .set("vocab", vocabulary);
  }

  private void bytePairs() {
    steps
        .putObject("pre_tokenizer")
        .put("type", "ByteLevel")
        .put("add_prefix_space", settings.path("add_prefix_space").asBoolean(false))
        .put("trim_offsets", false);
    boolean joined = files.has("tokenizer.json");
    ObjectNode model = steps.putObject("model").put("type", "BPE");
    model.set("vocab", joined ? given.at("/model/vocab") : files.object("vocab.json"));
    model.set("merges", joined ? given.path("model").get("merges") : files.merges());
  }

  private void unigram() {
    given.path("normalizer").findParents("precompiled_charsmap").stream()
        .findFirst()
        .ifPresent(precompiled -> steps.set("normalizer", precompiled));
    var splitters =
        steps.putObject("pre_tokenizer").put("type", "Sequence").putArray("pretokenizers");
    splitters.addObject().put("type", "WhitespaceSplit");
    splitters
        .addObject()
        .put("type", "Metaspace")
        .put("replacement", "\u2581")
        .put(
            "prepend_scheme",
            settings.path("add_prefix_space").asBoolean(true) ? "always" : "never");
    steps
        .putObject("model")
        .put("type", "Unigram")
        .put("unk_id", 3)
        .set("vocab", given.at("/model/vocab"));
  }

  /** Reads an object of ids, or Unigram's list of tokens with their scores. */
  private static Map<String, Integer> ids(JsonNode vocabulary) {
    Map<String, Integer> ids = new HashMap<>();
    vocabulary.properties().forEach(token -> ids.put(token.getKey(), token.getValue().asInt()));
    for (int id = 0; vocabulary.has(id); id++) {
      ids.put(vocabulary.get(id).path(0).asText(), id);
    }
    if (ids.isEmpty()) {
      throw new BadInputException("its vocabulary is empty");
    }
    return ids;
  }

  private TokenTemplate template(ToIntFunction<String> id) {
    return switch (kind) {
      case BERT, DISTILBERT -> TokenTemplate.bert(id.applyAsInt("cls"), id.applyAsInt("sep"));
      case MPNET, ROBERTA -> TokenTemplate.roberta(id.applyAsInt("cls"), id.applyAsInt("sep"));
      case XLM_ROBERTA -> TokenTemplate.roberta(id.applyAsInt("bos"), id.applyAsInt("eos"));
      case GENERIC -> TokenTemplate.of(given.path("post_processor"));
    };
  }

  private boolean givesTypes() {
    JsonNode inputs = settings.path("model_input_names");
    return inputs.isArray()
        ? inputs.toString().contains("\"token_type_ids\"")
        : kind == TokenizerClass.BERT;
  }
}
