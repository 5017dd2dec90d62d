"""Runs a fit on a thread of its own, so that the caller's can follow it and end it."""

import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import nullcontext, suppress
from itertools import zip_longest

from pyspark.sql import DataFrame
from pyspark.util import InheritableThread

from cortado.ml._backend import Handle, backend
from cortado.ml._progress import ProgressBar
from cortado.ml._results import TrainingProgress
from cortado.ml._stage import Stage

Listener = Callable[[TrainingProgress], object]

# A listener that takes longer than this for the steps of one poll skips the rest.
MOST_LAG_SECONDS = 1.0
MOST_CANCEL_SECONDS = 10.0
# The bar alone polls this many times less often, which keeps it under 2% of a core on Spark Connect too.
BAR_POLLS_APART = 3


def run_fit(estimator: Stage, data: DataFrame, listener: Listener | None, bar: ProgressBar | None) -> Handle:
    """Returns the model's handle. The listener is called on this thread, and any exception here cancels the fit."""
    name = str(uuid.uuid4())
    same_session = data.sparkSession.range(0)
    # The calls that follow the fit need neither its Params nor an initial model.
    bare = type(estimator)()
    outcome: Future[Handle] = Future()
    watched = listener is not None or bar is not None
    pause = backend().POLL_SECONDS * (BAR_POLLS_APART if listener is None else 1)

    def fit() -> None:
        try:
            outcome.set_result(estimator._make("fit", name, watched, listener is not None, data=data))
        except BaseException as error:
            outcome.set_exception(error)

    thread = InheritableThread(fit, session=data.sparkSession, name="cortado-fit", daemon=True)
    try:
        thread.start()
        done = False
        while not done:
            done = bool(wait([outcome], pause).done)
            # A failed fit may have lost its JVM, and its own error says more than a poll's would.
            if watched and not (done and outcome.exception()):
                steps = [TrainingProgress(**step) for step in bare._ask("progress", name, data=same_session)]
                if steps and listener is not None:
                    with nullcontext() if bar is None else bar.hidden():
                        _tell(listener, steps)
                if steps and bar is not None:
                    bar.show(steps)
    except BaseException:
        with suppress(Exception):
            bare._ask("cancel", name, data=same_session)
            wait([outcome], MOST_CANCEL_SECONDS)
        raise
    return outcome.result()


def _tell(listener: Listener, steps: list[TrainingProgress]) -> None:
    deadline = time.monotonic() + MOST_LAG_SECONDS
    for step, following in zip_longest(steps, steps[1:]):
        if following is None or following.epoch != step.epoch or step.validation or time.monotonic() < deadline:
            listener(step)
