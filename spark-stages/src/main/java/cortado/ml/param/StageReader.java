package cortado.ml.param;

import com.fasterxml.jackson.databind.JsonNode;
import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.runtime.BadInputException;
import cortado.runtime.format.export.ModelFolder;
import java.io.IOException;
import java.io.InputStream;
import java.util.function.BiConsumer;
import org.apache.commons.lang3.ClassUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.ChecksumException;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.util.MLReader;

/**
 * Reads the Params that Spark's writer has saved. Spark's own reader constructs whichever class the
 * file names, and on a Connect server only those that clients may also construct.
 */
public class StageReader<S extends Params> extends MLReader<S> {
  private final Class<S> type;

  public StageReader(Class<S> type) {
    this.type = type;
  }

  @Override
  public S load(String path) {
    JsonNode metadata = metadata(HadoopStorage.settings(sparkSession()), path);
    String saved = metadata.path("class").asText();
    if (!saved.equals(type.getName())) {
      throw new BadInputException(
          "%s holds a %s; expected a %s. Load it with its own class"
              .formatted(path, ClassUtils.getShortClassName(saved), type.getSimpleName()));
    }
    return load(path, metadata);
  }

  /** Returns the stage of a folder whose class is right. */
  protected S load(String path, JsonNode metadata) {
    S stage = Stages.create(type, metadata.path("uid").asText());
    decode(stage, metadata.path("paramMap"), stage::set);
    decode(stage, metadata.path("defaultParamMap"), stage::setDefault);
    return stage;
  }

  private static void decode(Params stage, JsonNode values, BiConsumer<Param<Object>, Object> put) {
    for (var entry : values.properties()) {
      Param<Object> param = stage.getParam(entry.getKey());
      put.accept(param, param.jsonDecode(entry.getValue().toString()));
    }
  }

  private static JsonNode metadata(Configuration configuration, String path) {
    var folder = new Path(path, "metadata");
    try {
      FileSystem files = folder.getFileSystem(configuration);
      FileStatus[] parts = files.listStatus(folder, file -> file.getName().startsWith("part-"));
      Path part = parts.length == 0 ? new Path(folder, "part-00000") : parts[0].getPath();
      String name = folder + "/" + part.getName();
      // Spark's writer follows the cluster's settings for compressed output.
      CompressionCodec codec = new CompressionCodecFactory(configuration).getCodec(part);
      try (InputStream stored = files.open(part);
          InputStream in = codec == null ? stored : codec.createInputStream(stored)) {
        return ModelFolder.json(name, in.readAllBytes(), "class");
      } catch (ChecksumException e) {
        throw new BadInputException(name + " is truncated or damaged: its checksum is wrong", e);
      }
    } catch (IOException e) {
      throw new BadInputException(folder + " cannot be read: " + e.getMessage(), e);
    }
  }
}
