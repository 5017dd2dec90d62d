package cortado.ml.internal.checkpoint;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import cortado.runtime.BadInputException;
import cortado.runtime.FloatSource;
import cortado.runtime.Floats;
import cortado.runtime.PagedFloats;
import cortado.runtime.layout.StateLayout;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.Map;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import java.util.zip.ZipOutputStream;
import org.apache.commons.io.output.CloseShieldOutputStream;

/**
 * The format of a checkpoint, as docs/cluster.md gives it: a zip file, whose CRCs show any damage,
 * of a JSON header and the state. Both ways it streams, so it needs no second copy of the state.
 */
public final class CheckpointFile {
  /** The part of its identity that only a fit that validates has. */
  public static final String VALIDATION_KEY = "validationMetric";

  static final int VERSION = 2;

  /** It has all weights, the frozen ones too, and each history is as long as those. */
  static final int UNPACKED_VERSION = 1;

  private static final String HEADER = "checkpoint.json";
  private static final String STATE = "state.f32";
  private static final String VALIDATION = "validation.json";
  private static final String BEST = "best.f32";
  private static final int MAX_HEADER_BYTES = 1 << 28;
  private static final ObjectMapper JSON =
      new ObjectMapper().enable(DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES);

  /**
   * All but the state.
   *
   * @param firstVersion that of the fit's first checkpoint
   */
  record Header(
      int version,
      int firstVersion,
      Map<String, String> identity,
      int workers,
      long batches,
      List<EpochSums> epochs,
      Times nanoseconds) {}

  /** An {@link EarlyStopping}, with the number of its weights in their place. */
  private record Validated(
      List<EarlyStopping.Result> history, int best, boolean stopped, int weights) {}

  private CheckpointFile() {}

  /** Leaves the stream open. */
  static void write(
      OutputStream out, Map<String, String> identity, int firstVersion, Snapshot snapshot)
      throws IOException {
    try (var zip =
        new ZipOutputStream(new BufferedOutputStream(CloseShieldOutputStream.wrap(out), 1 << 16))) {
      zip.setLevel(Deflater.NO_COMPRESSION);
      zip.putNextEntry(new ZipEntry(HEADER));
      zip.write(
          JSON.writerWithDefaultPrettyPrinter()
              .writeValueAsBytes(
                  new Header(
                      VERSION,
                      firstVersion,
                      identity,
                      snapshot.workers(),
                      snapshot.batches(),
                      snapshot.epochs(),
                      snapshot.times())));
      writeFloats(zip, STATE, snapshot.state());
      EarlyStopping earlyStopping = snapshot.earlyStopping();
      if (identity.containsKey(VALIDATION_KEY)) {
        zip.putNextEntry(new ZipEntry(VALIDATION));
        zip.write(
            JSON.writeValueAsBytes(
                new Validated(
                    earlyStopping.history(),
                    earlyStopping.best(),
                    earlyStopping.stopped(),
                    earlyStopping.weights().size())));
        writeFloats(zip, BEST, earlyStopping.weights());
      }
    }
  }

  private static void writeFloats(ZipOutputStream zip, String name, FloatSource values)
      throws IOException {
    zip.putNextEntry(new ZipEntry(name));
    Floats.write(values, zip);
  }

  static Header readHeader(String name, InputStream in) throws IOException {
    try (var zip = new ZipInputStream(new BufferedInputStream(in))) {
      return header(name, zip);
    }
  }

  /** Reads a snapshot whose state has {@code size} floats. */
  static Snapshot read(
      String name, InputStream in, StateLayout layout, int size, SnapshotStore store)
      throws IOException {
    try (var zip = new ZipInputStream(new BufferedInputStream(in, 1 << 16))) {
      Header header = header(name, zip);
      FloatSource state = readState(zip, STATE, header, layout, size, store);
      EarlyStopping earlyStopping = EarlyStopping.NONE;
      if (header.identity.containsKey(VALIDATION_KEY)) {
        enter(zip, VALIDATION);
        Validated found = JSON.readValue(zip.readNBytes(MAX_HEADER_BYTES), Validated.class);
        FloatSource best =
            readState(zip, BEST, header, layout, found.weights > 0 ? layout.size() : 0, store);
        earlyStopping = new EarlyStopping(found.history, found.best, found.stopped, best);
      }
      return new Snapshot(
          state, header.workers, header.batches, header.epochs, header.nanoseconds, earlyStopping);
    }
  }

  /** Reads the first {@code size} floats of a state: its weights, and any histories. */
  private static FloatSource readState(
      ZipInputStream zip,
      String name,
      Header header,
      StateLayout layout,
      int size,
      SnapshotStore store)
      throws IOException {
    enter(zip, name);
    FloatSource values =
        header.version == UNPACKED_VERSION
            ? FloatSource.of(pack(zip, layout, size))
            : store.keep(PagedFloats.of(size, count -> Floats.read(zip, count)));
    // Reading up to the entry's end is also what checks its CRC.
    if (zip.read() >= 0) {
      throw new IOException("its " + name + " is too long for this net");
    }
    return values;
  }

  private static float[] pack(InputStream in, StateLayout layout, int size) throws IOException {
    float[] state = new float[size];
    for (int at = 0, count; at < size; at += count) {
      count = at == 0 ? layout.size() : layout.learnedSize();
      float[] flat = Floats.read(in, layout.weightsSize());
      layout.changingOf(FloatSource.of(flat)).read(0, FloatBuffer.wrap(state).slice(at, count));
    }
    return state;
  }

  private static Header header(String name, ZipInputStream zip) throws IOException {
    enter(zip, HEADER);
    JsonNode tree = JSON.readTree(zip.readNBytes(MAX_HEADER_BYTES));
    int version = tree.path("version").asInt();
    if (version != VERSION && version != UNPACKED_VERSION) {
      throw new BadInputException(
          "%s has the format version %s; expected %d or %d. Resume it with the Cortado that wrote it"
              .formatted(name, tree.path("version"), UNPACKED_VERSION, VERSION));
    }
    if (version == UNPACKED_VERSION) {
      ((ObjectNode) tree).put("firstVersion", version);
    }
    return JSON.treeToValue(tree, Header.class);
  }

  private static void enter(ZipInputStream zip, String name) throws IOException {
    ZipEntry entry;
    try {
      entry = zip.getNextEntry();
    } catch (IllegalArgumentException notUtf8) {
      throw new IOException("it has no " + name, notUtf8);
    }
    if (entry == null || !entry.getName().equals(name)) {
      throw new IOException("it has no " + name);
    }
  }
}
