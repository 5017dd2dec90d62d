package cortado.runtime.format.huggingface;

import com.fasterxml.jackson.databind.JsonNode;
import cortado.runtime.format.huggingface.files.ModelConfig;
import cortado.runtime.format.huggingface.files.ModelFiles;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** What a model's files say is done to a text before it is tokenized, and how long it may be. */
final class TextSettings {
  /** Sentence-transformers' settings for the transformer. */
  static final String TRANSFORMER = "sentence_bert_config.json";

  /** Its settings for the whole model. */
  static final String MODEL = "config_sentence_transformers.json";

  private static final String LENGTH = "max_seq_length";
  private static final String TOKENIZER_LENGTH = "model_max_length";
  private static final List<String> TOKENIZER_ARGUMENTS =
      List.of("tokenizer_args", "processor_kwargs");

  /** The arguments that change no result, besides the length. */
  private static final Set<String> HARMLESS =
      Set.of(
          TOKENIZER_LENGTH,
          "add_pooling_layer",
          "attn_implementation",
          "dtype",
          "torch_dtype",
          "trust_remote_code",
          "use_fast");

  private TextSettings() {}

  /** Refuses what sentence-transformers would do differently. */
  static void check(ModelFiles files) {
    ModelConfig config = files.optional(TRANSFORMER);
    config.refuse("processing_kwargs", "query_expansion", "tokenizer_name_or_path");
    for (String owner : List.of("model", "config", "tokenizer", "processor")) {
      for (String key : List.of(owner + "_args", owner + "_kwargs")) {
        ModelConfig arguments = config.section(key);
        for (Map.Entry<String, JsonNode> argument : arguments.json().properties()) {
          if (!HARMLESS.contains(argument.getKey())) {
            throw arguments.unsupported(argument.getKey(), "a model without it");
          }
        }
      }
    }
    if (!isCrossEncoder(files)) {
      config.require("transformer_task", "feature-extraction");
      config
          .section("modality_config")
          .section("text")
          .require("method_output_name", "last_hidden_state");
    }
  }

  static boolean isCrossEncoder(ModelFiles files) {
    return files.optional(MODEL).text("model_type", "").equals("CrossEncoder");
  }

  /** Returns what stands before every text. */
  static String prompt(ModelFiles files) {
    ModelConfig config = files.optional(MODEL);
    return config.has("default_prompt_name")
        ? config.section("prompts").text(config.text("default_prompt_name", ""), "")
        : "";
  }

  static boolean lowersCase(ModelFiles files) {
    return files.optional(TRANSFORMER).flag("do_lower_case", false);
  }

  /**
   * Returns the length at which the Python libraries truncate, or {@code limit} if that is less.
   */
  static int maxTokens(ModelFiles files, int limit) {
    ModelConfig config = files.optional(TRANSFORMER);
    ModelConfig tokenizer = files.optional(ModelFiles.TOKENIZER_CONFIG);
    return Stream.concat(
            TOKENIZER_ARGUMENTS.stream().map(key -> length(config.section(key), TOKENIZER_LENGTH)),
            Stream.of(
                length(config, LENGTH),
                length(tokenizer, TOKENIZER_LENGTH),
                length(tokenizer, "max_len")))
        .filter(length -> length >= 1)
        .map(length -> (int) Math.min(length, limit))
        .findFirst()
        .orElse(limit);
  }

  /** Gives 0 if it is absent. Python writes 1e30, or even Infinity, for no limit. */
  private static double length(ModelConfig config, String key) {
    double length = config.json().path(key).asDouble(Double.NaN);
    if (config.has(key) && Double.isNaN(length)) {
      throw config.fault(key, "a number of tokens");
    }
    return config.has(key) ? length : 0;
  }

  static ModelFiles withMaxTokens(ModelFiles files, int tokens) {
    ModelFiles edited =
        files.edited(ModelFiles.TOKENIZER_CONFIG, config -> config.put(TOKENIZER_LENGTH, tokens));
    return files.has(TRANSFORMER)
        ? edited.edited(
            TRANSFORMER, config -> config.put(LENGTH, tokens).remove(TOKENIZER_ARGUMENTS))
        : edited;
  }
}
