"""The progress bar of a fit."""

import math
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from cortado.ml._results import TrainingProgress

FORMAT = "{desc} {percentage:3.0f}%|{bar}| {remaining} left{postfix}"
FINAL_FORMAT = "{desc} |{bar}| took {elapsed}{postfix}"
REFRESH_SECONDS = 0.5

# A notebook cannot move its cursor up, so the parallel fits of a tuner take turns at one bar.
_turn = threading.Lock()


class ProgressBar:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._bar = self._open("{desc}", desc="Preparing the fit")
        self._validation = ""

    def show(self, steps: Sequence[TrainingProgress]) -> None:
        latest = steps[-1]
        for step in steps:
            if "loss" in step.validation:
                self._validation = f", val loss {step.validation['loss']:.4g}"
        # The time left goes by this fit's own steps, not by its preparation or the steps of a checkpoint.
        if self._bar.total is None:
            self._bar.close()
            self._bar = self._open(FORMAT, f"epoch {latest.epoch}", latest.totalSteps, latest.step)
        accuracy = "" if math.isnan(latest.accuracy) else f", accuracy {latest.accuracy:.3f}"
        self._bar.set_description_str(f"epoch {latest.epoch}", refresh=False)
        self._bar.set_postfix_str(f"loss {latest.loss:.4g}{accuracy}{self._validation}", refresh=False)
        self._bar.update(latest.step - self._bar.n)

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Makes room for what a listener prints."""
        self._bar.clear()
        yield
        self._bar.refresh()

    def close(self, finished: bool) -> None:
        # A tuner's many fits run on other threads, and would leave a line each.
        self._bar.leave = self._bar.total is not None and threading.current_thread() is threading.main_thread()
        if finished and self._bar.total is not None:
            self._bar.bar_format = FINAL_FORMAT
            if self._bar.n < self._bar.total:
                self._bar.desc += ", stopped early"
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
        bar, finished = ProgressBar(stream), False
        try:
            yield bar
            finished = True
        finally:
            bar.close(finished)
    finally:
        _turn.release()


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
