# SPDX-License-Identifier: BSD-3-Clause
"""Unprivileged LXC containers, made as docs/containers.md says."""

import shutil
from pathlib import Path

from lab import ROOT, need


def make_container(lab, domain):
    """Returns its directory."""
    need(shutil.which("lxc-start"), "LXC")
    lab.path.chmod(0o755)
    lab.spawn(ROOT / "scripts" / "make-container.sh", lab.path / domain, domain).finish()
    return lab.path / domain


def first_process(container):
    return int(Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text())
