"""Puts cortado.jar into the Python package, and has Maven build it unless CORTADO_JAR names one."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PLACE = "src/main/python/cortado/cortado.jar"


class JarHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("an editable install would have no jar; install cortado without --editable")
        # A source distribution has its jar in place.
        if not Path(self.root, PLACE).is_file():
            build_data["force_include"][os.environ.get("CORTADO_JAR") or self.build_jar()] = PLACE

    def build_jar(self) -> str:
        maven = shutil.which("mvn")
        if maven is None:
            raise RuntimeError("mvn was not found; building Cortado's jar needs Maven 3.8 or later and a JDK")
        options = ["--batch-mode", "--quiet", "-Pbundle", "-Dmaven.test.skip=true", "-pl", "spark-stages", "-am"]
        subprocess.run([maven, *options, "package"], cwd=Path(self.root).parent, check=True)
        return str(Path(self.root, "target", "cortado.jar"))
