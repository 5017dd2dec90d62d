package cortado.ml.internal.model;

import cortado.ml.internal.explain.Background;
import cortado.runtime.Storage;
import cortado.runtime.format.export.ModelFolder;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.SparseInputNet;
import java.io.Serializable;

/** A net with its weights, how its columns are read, and what scores frames with it. */
public record FittedNet(TrainedNet net, Encoding encoding, Background background, Scoring scoring)
    implements Serializable {
  public FittedNet(TrainedNet net, Encoding encoding) {
    this(net, encoding, Background.NONE);
  }

  public FittedNet(TrainedNet net, Encoding encoding, Background background) {
    this(net, encoding, background, new Scoring(scored(net, encoding), new RowCounts()));
  }

  /** Reads the {@code data} folder of a saved stage. */
  public static FittedNet read(Storage storage, String path) {
    var folder = new ModelFolder(storage, path);
    return new FittedNet(
        folder.net(),
        folder.columns().map(Encoding::parse).orElse(Encoding.NONE),
        folder.background().map(Background::parse).orElse(Background.NONE));
  }

  public void write(Storage storage, String path) {
    byte[] rows = background.equals(Background.NONE) ? null : background.toJson();
    ModelFolder.write(storage, path, net, encoding.toJson(), rows);
  }

  /** Returns the same net, whose transforms add to those counts. */
  public FittedNet withCounts(RowCounts counts) {
    return new FittedNet(net, encoding, background, new Scoring(scored(net, encoding), counts));
  }

  /** The default net takes sparse features as it is, and a user's own in another form. */
  private static TrainedNet scored(TrainedNet net, Encoding encoding) {
    return encoding.sparseWidth() == 0
        ? net
        : SparseInputNet.of(net.spec()).map(form -> form.with(net.weights())).orElse(net);
  }
}
