package cortado.ml.cli;

import cortado.ml.TrainingProgress;
import java.time.Duration;
import java.util.Locale;
import java.util.function.Consumer;
import me.tongfei.progressbar.ProgressBar;
import me.tongfei.progressbar.ProgressBarBuilder;
import me.tongfei.progressbar.ProgressState;
import org.jspecify.annotations.Nullable;

/** A progress bar on standard error, with loss, accuracy, samples/s and time left. */
final class ProgressDisplay implements Consumer<TrainingProgress>, AutoCloseable {
  private static final int UPDATE_MILLIS = 1000;

  private @Nullable ProgressBar bar;
  private long startNanos;
  private long startRows;

  @Override
  public void accept(TrainingProgress progress) {
    if (bar == null) {
      bar =
          new ProgressBarBuilder()
              .setInitialMax(progress.totalSteps())
              .startsFrom(progress.step(), Duration.ZERO)
              .setUpdateIntervalMillis(UPDATE_MILLIS)
              .setRenderer(ProgressDisplay::render)
              .build();
      startNanos = System.nanoTime();
      startRows = progress.rowsSeen();
    }
    double rate =
        (progress.rowsSeen() - startRows) * 1e9 / Math.max(System.nanoTime() - startNanos, 1);
    bar.setExtraMessage(figures(progress, rate));
    bar.stepTo(progress.step());
  }

  static String figures(TrainingProgress progress, double rate) {
    String accuracy =
        Double.isNaN(progress.accuracy())
            ? ""
            : String.format(Locale.ROOT, " accuracy %.3f", progress.accuracy());
    return String.format(
        Locale.ROOT,
        "epoch %d loss %.3f%s %.0f samples/s",
        progress.epoch(),
        progress.loss(),
        accuracy,
        rate);
  }

  /** A resumed fit has spent the time only on the steps after {@code first}. */
  static long secondsLeft(Duration spent, long first, long step, long last) {
    return step == first
        ? 0
        : Math.round(spent.toMillis() / 1e3 * (double) (last - step) / (double) (step - first));
  }

  /** The library's own line needs more than 80 columns, and cuts the figures off first. */
  private static String render(ProgressState state, int columns) {
    long left =
        secondsLeft(
            state.getElapsedAfterStart(), state.getStart(), state.getCurrent(), state.getMax());
    String figures =
        String.format(
            Locale.ROOT, " %s %d:%02d left", state.getExtraMessage(), left / 60, left % 60);
    int width = Math.max(Math.min(columns - figures.length() - 2, 40), 5);
    int filled = (int) (state.getNormalizedProgress() * width);
    return "[" + "=".repeat(filled) + " ".repeat(width - filled) + "]" + figures;
  }

  @Override
  public void close() {
    if (bar != null) {
      bar.close();
    }
  }
}
