"""The progress bar, and the text and HTML forms."""

import io
import re
import sys
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import pytest
import tiny_bert
from cortado.ml import NeuralNetClassificationModel, NeuralNetClassifier, NeuralNetEmbedder, NeuralNetRegressor
from pyspark.errors import IllegalArgumentException
from pyspark.sql import DataFrame

pytestmark = pytest.mark.both

HOSTILE = "<img src=x onerror='a&b'>"


class Terminal(io.StringIO):
    def isatty(self) -> bool:
        return True

    def screen(self) -> list[str]:
        """The lines that stay, each as its last carriage return has left it."""
        return [line.split("\r")[-1].rstrip() for line in self.getvalue().split("\n")]


class Page(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.tags: dict[str, dict[str, str | None]] = {}
        self.texts: list[str] = []
        self.feed(html)

    def handle_starttag(self, tag: str, attributes: list[tuple[str, str | None]]) -> None:
        self.tags[tag] = dict(attributes)

    def handle_data(self, data: str) -> None:
        self.texts.append(data)


def quick(**params: object) -> NeuralNetClassifier:
    return NeuralNetClassifier(hiddenLayers=[4], epochs=3, batchSize=32).setParams(**params)


@pytest.fixture(scope="module")
def hostile(points: DataFrame) -> tuple[NeuralNetClassificationModel, DataFrame]:
    data = points.selectExpr(f"x as `{HOSTILE}`", "y", f"if(label = 1, \"{HOSTILE}\", 'plain') as label")
    return quick(featuresCols=[HOSTILE, "y"], validationFraction=0.2).fit(data), data


def test_a_terminal_gets_a_bar_below_what_a_listener_prints(rows: DataFrame, monkeypatch: pytest.MonkeyPatch) -> None:
    terminal = Terminal()
    monkeypatch.setattr(sys, "stderr", terminal)
    classifier = quick(validationFraction=0.2)
    classifier.setProgressListener(lambda now: now.validation and print("end of", now.epoch, file=terminal))
    summary = classifier.fit(rows).summary
    assert re.search(r"\repoch \d +\d+%\|.*\| \S+ left", terminal.getvalue())
    *printed, bar, _ = terminal.screen()
    assert printed == ["end of 1", "end of 2", "end of 3"]
    loss, accuracy, held = summary.lossHistory[2], summary.accuracyHistory[2], summary.validationHistory("loss")[2]
    assert re.fullmatch(rf"epoch 3 \|.+\| took \S+, loss {loss:.4g}, accuracy {accuracy:.3f}, val loss {held:.4g}", bar)


def test_a_kernel_gets_it_as_output_and_a_batch_job_gets_nothing(
    rows: DataFrame, capsys: pytest.CaptureFixture[str], monkeypatch: pytest.MonkeyPatch
) -> None:
    quick().fit(rows)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=None)))
    summary = quick(epochs=500, patience=1, validationFraction=0.2, validationTol=9.0).fit(rows).summary
    out, err = capsys.readouterr()
    assert ("epoch 2, stopped early |" in out, err) == (True, "")
    kept, last = (f"val loss {loss:.4g}" for loss in summary.validationHistory("loss"))
    assert kept != last
    assert f"kept epoch 1: loss {summary.lossHistory[0]:.4g}, accuracy {summary.accuracyHistory[0]:.3f}, {kept}" in out
    monkeypatch.setenv("CORTADO_PROGRESS", "0")
    quick().fit(rows)
    assert capsys.readouterr() == ("", "")


def test_a_refused_fit_leaves_no_bar(rows: DataFrame, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(sys, "stderr", Terminal())
    for attempt in 1, 2:
        with pytest.raises(IllegalArgumentException, match="no column"):
            quick(labelCol="absent").fit(rows)
        assert (sys.stderr.getvalue().count("Preparing"), sys.stderr.screen()) == (attempt, [""])


def test_texts_say_what_the_objects_are(hostile: tuple, rows: DataFrame, tmp_path: Path) -> None:
    model, _ = hostile
    weights = sum(len(values) for values in model.weights().values())
    facts = f"uid={model.uid}, inputs=[{HOSTILE}, y], classes=[{HOSTILE}, plain], layers="
    assert re.fullmatch(rf"NeuralNetClassificationModel: {re.escape(facts)}\d+, weights={weights:,}", repr(model))
    assert re.match(r"TrainingSummary: epochs=3, steps=\d+, workers=\d, loss=0\.\d{4}, bestEpoch=", repr(model.summary))

    regressor = NeuralNetRegressor(labelCol="target", hiddenLayers=[4], epochs=1).fit(rows)
    assert "inputs=[features], targets=1, " in repr(regressor)
    assert "rmse" in Page(regressor.evaluate(rows)._repr_html_()).texts
    assert "accuracy" not in Page(regressor.summary._repr_html_()).texts
    assert "error=" in repr(regressor.setOutputBlob("absent"))
    base = tiny_bert.write(tmp_path / "base")
    assert f"inputs=[text], embeddingSize=16, baseModel={base}" in repr(NeuralNetEmbedder(baseModel=base).pretrained())


def test_html_has_the_figures_and_keeps_text_as_text(hostile: tuple) -> None:
    model, data = hostile
    evaluation = model.evaluate(data)
    pages = [Page(shown._repr_html_()) for shown in (model, model.summary, evaluation, model.summary.reportHtml)]
    assert not any("img" in page.tags for page in pages)
    assert {f"[{HOSTILE}, y]", f"{HOSTILE}, y", "featuresCols"} <= set(pages[0].texts)
    assert {f"{loss:.4g}" for loss in model.summary.lossHistory} <= set(pages[1].texts)
    assert {HOSTILE, *(f"{count:.0f}" for row in evaluation.confusionMatrix for count in row)} <= set(pages[2].texts)
    assert pages[3].tags["iframe"]["srcdoc"] == model.summary.reportHtml
