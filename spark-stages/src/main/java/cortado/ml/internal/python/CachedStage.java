package cortado.ml.internal.python;

import static java.util.Objects.requireNonNull;

import cortado.ml.internal.catalyst.Attachment;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.internal.model.NetOwner;
import cortado.runtime.BadInputException;
import cortado.runtime.Storage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.ml.Model;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWritable;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Any stage, as the model that a Connect server keeps in a session's cache. Its {@code transform}
 * only hands the stage to the next step of the request.
 *
 * <p>The server writes each model to its local disk at once, and reads it back after an eviction.
 * Only the net goes there. The rest is small and refers to the training frame, so it stays in
 * memory until the server deletes the folder.
 *
 * <p>{@code estimatedSize}, {@code saveToLocal} and {@code loadFromLocal} override methods that
 * Spark has from 4.1 on.
 */
public final class CachedStage extends Model<CachedStage> implements MLWritable {
  private static final long serialVersionUID = 1;
  private static final Map<String, Supplier<Params>> OFFLOADED = new ConcurrentHashMap<>();

  private final @Nullable Params stage;

  /** For Spark's {@code ServiceLoader} only. */
  public CachedStage() {
    stage = null;
  }

  CachedStage(Params stage) {
    this.stage = stage;
  }

  public static MLReader<CachedStage> read() {
    return new Reader();
  }

  @Override
  public MLWriter write() {
    return new Writer();
  }

  @Override
  public String uid() {
    return "cortadoCachedStage";
  }

  public long estimatedSize() {
    NetOwner owner = owner();
    return owner == null ? 0 : owner.net().net().weights().bytes();
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    return Attachment.attach(data, requireNonNull(stage));
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return schema;
  }

  /** It has no Params, and never changes. */
  @Override
  public CachedStage copy(ParamMap extra) {
    return this;
  }

  private @Nullable NetOwner owner() {
    return ((MLWritable) requireNonNull(stage)).write() instanceof NetOwner owner ? owner : null;
  }

  private static void forgetOnceDeleted(String folder) {
    if (Files.exists(Path.of(folder))) {
      CompletableFuture.delayedExecutor(1, TimeUnit.MINUTES)
          .execute(() -> forgetOnceDeleted(folder));
    } else {
      OFFLOADED.remove(folder);
    }
  }

  private static BadInputException onlyForTheCache() {
    return new BadInputException("only the server's cache stores a CachedStage; expected a stage");
  }

  private final class Writer extends MLWriter {
    @SuppressWarnings({"UnusedMethod", "EffectivelyPrivate"}) // Spark calls it.
    public void saveToLocal(String folder) throws IOException {
      Files.createDirectories(Path.of(folder));
      NetOwner owner = owner();
      if (owner == null) {
        Params whole = requireNonNull(stage);
        OFFLOADED.put(folder, () -> whole);
      } else {
        owner.net().write(Storage.LOCAL, folder);
        Function<FittedNet, Params> rest = owner.withoutNet();
        OFFLOADED.put(folder, () -> rest.apply(FittedNet.read(Storage.LOCAL, folder)));
      }
      forgetOnceDeleted(folder);
    }

    /** It refuses before {@code overwrite} has deleted anything. */
    @Override
    public void save(String path) {
      throw onlyForTheCache();
    }

    @Override
    public void saveImpl(String path) {
      throw onlyForTheCache();
    }
  }

  private static final class Reader extends MLReader<CachedStage> {
    /** Without Spark's method at hand, javac writes no bridge to a narrower result. */
    @SuppressWarnings({"UnusedMethod", "EffectivelyPrivate"}) // Spark calls it.
    public Object loadFromLocal(String folder) {
      return new CachedStage(requireNonNull(OFFLOADED.get(folder), folder).get());
    }

    @Override
    public CachedStage load(String path) {
      throw onlyForTheCache();
    }
  }
}
