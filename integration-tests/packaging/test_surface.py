"""The Python classes have what the Java ones have."""

import inspect
import json
import re
import zipfile
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

import cortado
import cortado.ml as ml
import pytest
from cortado.ml._classic import java_class
from programs import ROOT
from py4j.java_gateway import JavaObject
from pyspark.sql import SparkSession

pytestmark = pytest.mark.usefixtures("spark")

STAGES = [ml.NeuralNetClassifier, ml.NeuralNetRegressor, ml.NeuralNet, ml.NeuralNetEmbedder, ml.AccuracyEvaluator]
MODELS = [ml.NeuralNetClassificationModel, ml.NeuralNetRegressionModel, ml.NeuralNetModel, ml.NeuralNetEmbeddingModel]
# What Spark's own classes call, and Python's have in another form.
JAVA_ONLY = {"uid", "train", "transformSchema", "raw2probabilityInPlace", "findSummaryModel", "toString"}


def twin(kind: type, uid: str = "twin") -> JavaObject:
    return java_class(f"cortado.ml.{kind.__name__}")(uid)


def reflected(spark: SparkSession, name: str) -> JavaObject:
    return spark._jvm.Thread.currentThread().getContextClassLoader().loadClass(name)


@pytest.mark.parametrize("kind", STAGES + MODELS)
def test_params_are_javas(kind: type) -> None:
    java = twin(kind)
    stage = kind()
    assert {param.name: param.doc for param in stage.params} == {param.name(): param.doc() for param in java.params()}
    assert {param.name: value for param, value in stage.extractParamMap().items()} == {
        param.name(): json.loads(param.jsonEncode(java.getOrDefault(param)))
        for param in java.params()
        if java.hasDefault(param)
    }
    assert not any(stage.isSet(param) for param in stage.params)


@pytest.mark.parametrize("kind", STAGES)
def test_every_param_is_a_keyword_with_accessors_and_reaches_java(kind: type) -> None:
    stage = kind()
    java = twin(kind, stage.uid)
    assert set(inspect.signature(kind).parameters) == {param.name for param in stage.params}
    samples = {"IntParam": 3, "DoubleParam": 0.25, "IntArrayParam": [3], "DoubleArrayParam": [0.25, 0.75]}
    samples |= {"LongParam": 1 << 40, "BooleanParam": True, "StringArrayParam": ["é"]}
    for param in stage.params:
        java_param = java.getParam(param.name)
        text = stage.getOrDefault(param) if stage.hasDefault(param) else "text"
        value = samples.get(java_param.getClass().getSimpleName(), text)
        title = param.name[0].upper() + param.name[1:]
        assert getattr(stage, "set" + title)(value) is stage
        assert getattr(stage, "get" + title)() == value
        assert json.loads(java_param.jsonEncode(stage._to_java().getOrDefault(java_param))) == value
        stage.clear(param)


@pytest.mark.parametrize("kind", [*STAGES, *MODELS, ml.TrainingSummary, ml.Evaluation, ml.NetBuilder, ml.Blob])
def test_every_java_method_is_there(spark: SparkSession, kind: type) -> None:
    name = "NetBuilder$Blob" if kind is ml.Blob else kind.__name__
    # As in: public default void cortado.ml.NetModel.saveCaffe(java.lang.String)
    signatures = " ".join(str(method) for method in reflected(spark, f"cortado.ml.{name}").getMethods())
    methods = set(re.findall(r" cortado\.ml\.[\w$]+\.([a-z]\w*)\(", signatures))
    assert methods
    assert methods - JAVA_ONLY - set(dir(kind)) == set()


@pytest.mark.parametrize("kind, name", [(ml.TrainingProgress, "TrainingProgress"), (ml.Kernel, "NetBuilder$Kernel")])
def test_records_have_javas_fields(spark: SparkSession, kind: type, name: str) -> None:
    components = reflected(spark, f"cortado.ml.{name}").getRecordComponents()
    assert [field.name for field in fields(kind)] == [component.getName() for component in components]


def test_a_missing_jar_is_named() -> None:
    with pytest.raises(RuntimeError, match=r"no class cortado.ml.Absent.*cortado.jar_path\(\)"):
        java_class("cortado.ml.Absent")


def test_the_version_is_mavens() -> None:
    maven = ElementTree.parse(ROOT / "pom.xml").findtext("{*}version")
    assert version("cortado") == maven.replace("-SNAPSHOT", ".dev0")


def test_the_installed_package_is_typed_and_has_the_jar() -> None:
    assert not Path(cortado.__file__).is_relative_to(ROOT)
    assert Path(cortado.__file__).with_name("py.typed").is_file()
    assert zipfile.is_zipfile(cortado.jar_path())
