package cortado.runtime.format.huggingface;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.Storage;
import cortado.runtime.Weights;
import cortado.runtime.format.huggingface.blocks.Block;
import cortado.runtime.format.huggingface.blocks.Stored;
import cortado.runtime.format.huggingface.files.ModelFiles;
import cortado.runtime.graph.Node;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.text.TinyTokenizers;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;

/** Writes the folders of text models with seeded weights: two layers of width 16. */
public final class TinyModels {
  public static final List<String> TYPES =
      List.of("bert", "distilbert", "roberta", "xlm-roberta", "mpnet");

  /** What the tokenizer knows, with the ids from 5 on. */
  public static final List<String> WORDS =
      List.of(
          ("a the is was very not good bad great awful film book food card money cat dog bird red"
                  + " green blue one two three lost new my where how . ? !")
              .split(" ", -1));

  public static final int WIDTH = 16;
  public static final int MAX_TOKENS = 32;

  private static final ObjectMapper JSON = new ObjectMapper();

  private TinyModels() {}

  /** Writes a model without a head, and returns the folder's name. */
  public static String write(Path folder, String type) {
    return write(folder, new HuggingFaceNet(files(type)));
  }

  /** Writes a model with its own head. */
  public static String write(Path folder, String type, HeadLabels labels) {
    return write(folder, new HuggingFaceNet(files(type)).withLabels(labels));
  }

  /** Writes a model of sentence-transformers, with mean pooling and normalising. */
  public static String writeSentenceModel(Path folder, String type) {
    return write(
        folder,
        with(
            files(type),
            "modules.json",
            modules("Pooling", "Normalize"),
            "1_Pooling/config.json",
            "{'word_embedding_dimension': 16, 'pooling_mode_mean_tokens': true}",
            "sentence_bert_config.json",
            "{'max_seq_length': 24, 'do_lower_case': false}"));
  }

  /** Writes any files, an image model's too, with weights for the net that they describe. */
  public static String write(Path folder, ModelFiles files) {
    return write(folder, new HuggingFaceNet(files));
  }

  /** Writes a model of width 64, whose heads are as large as those of real models. */
  public static String writeWide(Path folder, String type, int heads) {
    return write(folder, files(type, 64, heads));
  }

  /** Writes a BERT that is wide enough for the CPU to round the factors of its products. */
  public static String writeWide(Path folder) {
    return write(
        folder,
        files("bert")
            .edited(
                ModelFiles.CONFIG,
                config -> config.put("hidden_size", 128).put("intermediate_size", 136)));
  }

  /** Returns the settings and the tokenizer of a model without a head. */
  public static ModelFiles files(String type) {
    return files(type, WIDTH, 2);
  }

  private static ModelFiles files(String type, int width, int heads) {
    ObjectNode config =
        JSON.createObjectNode()
            .put("model_type", type)
            .put("vocab_size", WORDS.size() + 5)
            .put("max_position_embeddings", MAX_TOKENS + 2)
            .put("pad_token_id", 0);
    if (type.equals("distilbert")) {
      config.put("dim", width).put("hidden_dim", 24).put("n_heads", heads).put("n_layers", 2);
    } else {
      config
          .put("hidden_size", width)
          .put("intermediate_size", 24)
          .put("num_attention_heads", heads)
          .put("num_hidden_layers", 2)
          .put("type_vocab_size", type.equals("bert") ? 2 : 1);
    }
    return with(
        new ModelFiles("tiny " + type, Map.of("tokenizer.json", TinyTokenizers.wordPiece(WORDS))),
        ModelFiles.CONFIG,
        config.toString(),
        ModelFiles.TOKENIZER_CONFIG,
        "{'tokenizer_class': 'BertTokenizer', 'model_max_length': " + MAX_TOKENS + "}");
  }

  /** Adds files, each as its name and then its JSON, in which single quotes stand for double. */
  public static ModelFiles with(ModelFiles files, String... more) {
    Map<String, byte[]> all = new TreeMap<>(files.contents());
    for (int i = 0; i < more.length; i += 2) {
      all.put(more[i], more[i + 1].replace('\'', '"').getBytes(StandardCharsets.UTF_8));
    }
    return new ModelFiles(files.origin(), all);
  }

  /** Returns a modules.json with these classes after the transformer. */
  public static String modules(String... classes) {
    ArrayNode list = JSON.createArrayNode();
    for (int i = 0; i <= classes.length; i++) {
      String name = i == 0 ? "Transformer" : classes[i - 1];
      list.addObject()
          .put("idx", i)
          .put("name", String.valueOf(i))
          .put("path", i == 0 ? "" : i + "_" + name)
          .put("type", "sentence_transformers.models." + name);
    }
    return list.toString();
  }

  /** A vector lies around its usual first value, and a matrix keeps the size of its inputs. */
  private static String write(Path folder, HuggingFaceNet spec) {
    var random = new SplittableRandom(1);
    Map<String, List<Blob>> layers = new LinkedHashMap<>();
    for (Node node : spec.nodes()) {
      if (node.layer() instanceof Block block) {
        List<Blob> tensors = new ArrayList<>();
        for (Stored stored : block.stored(node.name())) {
          Shape shape = stored.shape();
          float[] usual = stored.initializer().fill(shape, random);
          double spread = shape.rank() < 2 ? 0.1 : 1 / Math.sqrt(shape.count(1, shape.rank()));
          tensors.add(Blob.of(shape, i -> usual[i] + spread * random.nextGaussian()));
        }
        layers.put(node.name(), block.fromStored(tensors));
      }
    }
    HuggingFaceWriter.write(
        Storage.LOCAL, folder.toString(), new TrainedNet(spec, new Weights("tiny", layers)));
    return folder.toString();
  }
}
