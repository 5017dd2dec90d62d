"""Builds and runs the Maven project in `consumer`."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from programs import HERE, QUICK_JVM, ROOT, SPARK_SETTINGS, STOCK_SPARK, facts, run, submit


@dataclass(frozen=True)
class Consumer:
    """A copy of the project in `consumer`, built on one version of Spark."""

    folder: Path

    @classmethod
    def build(cls, folder: Path, spark: str) -> "Consumer":
        shutil.copytree(HERE / "consumer", folder, dirs_exist_ok=True)
        # A local repository of its own, which shares the user's downloads but keeps Cortado to itself.
        (folder / "repository").mkdir()
        for group in Path.home().glob(".m2/repository/*"):
            if group.name != "cortado":
                (folder / "repository" / group.name).symlink_to(group)
        project = cls(folder)
        project.maven(f"-Dspark.version={spark}", "package")
        return project

    def maven(self, *arguments: str) -> None:
        places = f"-Dmaven.repo.local={self.folder}/repository", f"-Dcortado.repository=file:{ROOT}/target/repository"
        run("mvn", "--batch-mode", "--quiet", "--file", self.folder, *places, *arguments)

    @property
    def job(self) -> tuple[object, ...]:
        """Names the program to spark-submit."""
        return "--class", "example.Job", self.folder / "target/job-1.jar"

    @property
    def classpath(self) -> list[Path]:
        return paths(self.folder / "target/classpath")

    def java(self, *options: str, out: Path, status: int = 0) -> subprocess.CompletedProcess[str]:
        """Runs the program under plain java, with Maven's class path."""
        classpath = os.pathsep.join(map(str, [self.folder / "target/classes", *self.classpath]))
        settings = [f"-D{name}={value}" for name, value in (SPARK_SETTINGS | {"spark.master": "local[2]"}).items()]
        return run("java", *QUICK_JVM.split(), *settings, *options, "-cp", classpath, "example.Job", out, status=status)

    def submit_to_its_own_spark(self, bundle: str, folder: Path, **environment: object) -> dict[str, str]:
        """Submits the program to a Spark made of the stock scripts and Maven's jars, less Cortado's."""
        home = folder / "spark"
        ours = {jar.name for jar in paths(ROOT / "spark-stages/target/cortado.classpath")}
        (home / "jars").mkdir(parents=True)
        (home / "RELEASE").touch()
        for jar in self.classpath:
            if jar.name not in ours and not jar.is_relative_to(self.folder / "repository/cortado"):
                (home / "jars" / jar.name).symlink_to(jar)
        shutil.copytree(STOCK_SPARK / "bin", home / "bin")
        arguments = "--master", "local[2]", "--jars", bundle, *self.job, folder / "out"
        return facts(submit(*arguments, script=home / "bin/spark-submit", SPARK_HOME=home, **environment))


def paths(classpath: Path) -> list[Path]:
    return [Path(entry) for entry in classpath.read_text().split(os.pathsep)]
