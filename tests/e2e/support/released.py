"""The last release, built from this repository's history, beside the current build."""

import subprocess

import pytest

from lab import BUILD, ROOT

RELEASED = ROOT / "build" / "released"
SOURCE = ROOT / "build" / "released-source"
NO_HISTORY = 3


def build():
    result = subprocess.run([ROOT / "scripts" / "build-released.sh"], capture_output=True,
                            text=True)
    if result.returncode == NO_HISTORY:
        pytest.skip(result.stderr.strip())
    assert result.returncode == 0, result.stderr


def library_path(directory):
    return ":".join(str(directory / "lib" / name)
                    for name in ("vecring", "kni-bridge", "kni-bridge/compat"))


class Version:
    """One build's programs, on its own libraries or on another build's."""

    def __init__(self, programs, libraries=None):
        self.programs = programs
        self.environment = {"LD_LIBRARY_PATH": library_path(libraries or programs)}

    def spawn(self, lab, path, *arguments, prefix=(), environment=None):
        return lab.spawn(*prefix, self.programs / path, *arguments,
                         environment={**self.environment, **(environment or {})})

    def launch(self, lab, app, *arguments, **options):
        return self.spawn(lab, f"apps/vecnet-{app}", *arguments, "--json", "{json}", **options)

    def start(self, lab, app, *arguments, **options):
        return self.launch(lab, app, *arguments, **options).ready()

    def ctl(self, program, *words, status=0):
        """What this version's vecnet-ctl prints about a program of any version."""
        result = subprocess.run([self.programs / "apps" / "vecnet-ctl", *map(str, words)],
                                env=program.environment, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return result.stdout


OLD, NEW, OLD_ON_NEW = Version(RELEASED), Version(BUILD), Version(RELEASED, BUILD)
