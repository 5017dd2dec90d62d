package cortado.ml.cli;

import cortado.ml.NetModel;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The {@code --precision} flag of the commands that score. */
final class PrecisionOption {
  @Option(
      names = "--precision",
      paramLabel = "fp32|tf32|bf16|int8",
      description =
          "How far the factors of matrix products may be rounded, where that is faster; by default"
              + " fp32, or what the model was saved with.")
  @Nullable String name;

  void applyTo(NetModel<?> model) {
    if (name != null) {
      model.setPrecision(name);
    }
  }
}
