"""Builds libdarknet into the package, which takes Go and a C compiler. The wheel then needs neither."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

REPOSITORY = Path(__file__).resolve().parent.parent
LIBRARY = {"win32": "darknet.dll", "darwin": "libdarknet.dylib"}.get(sys.platform, "libdarknet.so")


class BuildWithLibrary(build_py):
    def run(self) -> None:
        super().run()
        if not shutil.which("go") or not (REPOSITORY / "go.mod").exists():
            raise SystemExit("godarknet builds with Go, within a clone of the repository; a wheel needs neither")
        package = REPOSITORY / "python/src" if self.editable_mode else Path(self.build_lib).resolve()
        library = package / "godarknet" / LIBRARY
        command = ["go", "build", "-trimpath", "-ldflags=-s -w", "-buildmode=c-shared", "-o", str(library), "./cmd/libdarknet"]
        subprocess.run(command, cwd=REPOSITORY, env=os.environ | {"CGO_ENABLED": "1"}, check=True)
        library.with_suffix(".h").unlink(missing_ok=True)
        for licence in (REPOSITORY / "LICENSE", REPOSITORY / "THIRD-PARTY-LICENSES"):  # scripts/release.sh makes the second
            if licence.exists() and not self.editable_mode:
                shutil.copy(licence, library.parent)


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


class BinaryDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(distclass=BinaryDistribution, cmdclass={"build_py": BuildWithLibrary, "bdist_wheel": WheelForAnyPython})
