"""The progress bar of a fit."""

import math
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, TextIO

from cortado.ml._results import TrainingProgress, TrainingSummary

FORMAT = "{desc} {percentage:3.0f}%|{bar}| {remaining} left{postfix}"
FINAL_FORMAT = "{desc} |{bar}| took {elapsed}{postfix}"
REFRESH_SECONDS = 0.5

# A notebook cannot move its cursor up, so the parallel fits of a tuner take turns at one bar.
_turn = threading.Lock()


class ProgressBar:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._bar = self._open("{desc}", desc="Preparing the fit")
        self._validation_loss = math.nan

    def show(self, steps: Sequence[TrainingProgress]) -> None:
        latest = steps[-1]
        for step in steps:
            self._validation_loss = step.validation.get("loss", self._validation_loss)
        # The time left goes by this fit's own steps, not by its preparation or the steps of a checkpoint.
        if self._bar.total is None:
            self._bar.close()
            self._bar = self._open(FORMAT, f"epoch {latest.epoch}", latest.totalSteps, latest.step)
        self._bar.set_description_str(f"epoch {latest.epoch}", refresh=False)
        self._bar.set_postfix_str(_figures(latest.loss, latest.accuracy, self._validation_loss), refresh=False)
        self._bar.update(latest.step - self._bar.n)

    def show_result(self, summary: TrainingSummary) -> None:
        """Ends on the figures of the epoch that the model is from, which need not be the last."""
        if self._bar.total is None:
            return
        best = summary.bestEpoch
        figures = _figures(
            summary.lossHistory[best - 1],
            summary.accuracyHistory[best - 1],
            summary.validationMetrics.get("loss", math.nan),
        )
        kept = "" if best == len(summary.lossHistory) else f"kept epoch {best}: "
        self._bar.set_postfix_str(kept + figures, refresh=False)
        self._bar.bar_format = FINAL_FORMAT
        if self._bar.n < self._bar.total:
            self._bar.desc += ", stopped early"

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Makes room for what a listener prints."""
        self._bar.clear()
        yield
        self._bar.refresh()

    def close(self) -> None:
        # A tuner's many fits run on other threads, and would leave a line each.
        self._bar.leave = self._bar.total is not None and threading.current_thread() is threading.main_thread()
        self._bar.close()

    def _open(self, form: str, desc: str, total: int | None = None, initial: int = 0) -> Any:  # noqa: ANN401
        # A batch job need not wait for this import.
        from tqdm import tqdm

        return tqdm(
            desc=desc,
            total=total,
            initial=initial,
            file=self._stream,
            bar_format=form,
            leave=False,
            mininterval=REFRESH_SECONDS,
            miniters=0,
            smoothing=0,
            dynamic_ncols=self._stream.isatty(),
        )


@contextmanager
def progress_bar() -> Iterator[ProgressBar | None]:
    """Gives None where nobody watches."""
    stream = _watched_stream()
    if stream is None or not _turn.acquire(blocking=False):
        yield None
        return
    try:
        with closing(ProgressBar(stream)) as bar:
            yield bar
    finally:
        _turn.release()


def _figures(loss: float, accuracy: float, validation_loss: float) -> str:
    figures = ("loss {:.4g}", loss), ("accuracy {:.3f}", accuracy), ("val loss {:.4g}", validation_loss)
    return ", ".join(form.format(value) for form, value in figures if not math.isnan(value))


def _watched_stream() -> TextIO | None:
    setting = os.environ.get("CORTADO_PROGRESS", "")
    if setting not in ("", "0", "1"):
        raise ValueError(f'CORTADO_PROGRESS is "{setting}"; expected 0 for no progress bar, or 1 for one')
    if setting == "0":
        return None
    # Jupyter shows standard error as a warning.
    if "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        return sys.stdout
    return sys.stderr if sys.stderr is not None and (setting == "1" or sys.stderr.isatty()) else None
