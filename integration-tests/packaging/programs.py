"""Runs other programs, and knows where the checkout keeps what they need."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
TOOLS = Path(os.environ["CORTADO_TOOLS"])
SPARK_SUBMIT = TOOLS / "pyspark/bin/spark-submit"
STOCK_SPARK = next(TOOLS.glob("pyspark/lib/python*/site-packages/pyspark"))

# Unlike .mvn/quick.options, these leave classes verified, which is how a clash of libraries shows.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC"
SPARK_SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.driver.extraJavaOptions": QUICK_JVM,
    "spark.executor.extraJavaOptions": QUICK_JVM,
}
SUBMIT_OPTIONS = [word for name, value in SPARK_SETTINGS.items() for word in ("--conf", f"{name}={value}")]
os.environ.update(
    SPARK_LOCAL_IP="127.0.0.1",
    PYSPARK_PYTHON=sys.executable,
    MAVEN_OPTS=QUICK_JVM,
    OMP_WAIT_POLICY="passive",
    CUDA_VISIBLE_DEVICES="-1",
    MLFLOW_DISABLE_TELEMETRY="true",
)


def run(*command: object, status: int = 0, **environment: object) -> subprocess.CompletedProcess[str]:
    """Runs a command that has to end with that status. Whatever it started ends with it."""
    words = [str(word) for word in command]
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    pipe = subprocess.PIPE
    with subprocess.Popen(words, env=variables, stdout=pipe, stderr=pipe, text=True, start_new_session=True) as child:
        try:
            out, err = child.communicate()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
    assert child.returncode == status, out[-3000:] + err[-10000:]
    return subprocess.CompletedProcess(words, status, out, err)


def submit(
    *arguments: object, script: Path = SPARK_SUBMIT, status: int = 0, **environment: object
) -> subprocess.CompletedProcess[str]:
    return run(script, *SUBMIT_OPTIONS, *arguments, status=status, **environment)


def environment(base: object, folder: Path) -> Path:
    """Makes a virtual environment that has the base's packages and no Cortado, and returns its Python."""
    run(base, "-m", "venv", "--system-site-packages", "--without-pip", folder)
    return folder / "bin/python"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def facts(done: subprocess.CompletedProcess[str]) -> dict[str, str]:
    """Reads the printed lines of `name: value`."""
    return dict(line.split(": ", 1) for line in done.stdout.splitlines() if ": " in line)


def python_blocks(page: Path) -> list[str]:
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
