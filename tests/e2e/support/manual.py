# SPDX-License-Identifier: BSD-3-Clause
"""A reader who types the manual's commands, on a machine of their own with vecnet installed."""

import re
import shlex
import signal
import subprocess

from lab import BUILD, PATIENCE, ROOT, wait_for

# Writes to these go to a layer in memory, which ends with the namespace.
PRIVATE = """
mount -t tmpfs -o mode=755 none /run
for top in usr etc var/lib; do
    mkdir -p /run/layer/$top/upper /run/layer/$top/work
    mount -t overlay -o lowerdir=/$top,upperdir=/run/layer/$top/upper,workdir=/run/layer/$top/work \
        none /$top
done
ip link set lo up
echo ready
exec cat
"""
STARTED = re.compile(r"ready\n|testpmd> |listening on|File: ")


def blocks(page):
    """The commands of each, on one line and without comments."""
    return [re.sub(r" +# .*|\\\n", "", block).splitlines()
            for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)]


class Machine:
    """Its own network, /run, /etc, /usr and /var/lib."""

    def __init__(self, lab):
        self.lab, self.exports, self.jobs = lab, "", []
        lab.path.chmod(0o755)
        for name in ("build", "config", "examples", "scripts"):
            (lab.path / name).symlink_to(ROOT / name)
        holder = lab.spawn("unshare", "--mount", "--net", "sh", "-ec", PRIVATE,
                           stdin=subprocess.PIPE).ready()
        self.enter = ["nsenter", f"--target={holder.pid}", "--mount", "--net", f"--wd={lab.path}",
                      "env", "-i", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", "LANG=C.UTF-8"]

    def launch(self, line):
        return self.lab.spawn(*self.enter, "bash", "-c", self.exports + line,
                              stdin=subprocess.PIPE, start_new_session=True)

    def run(self, line):
        process = self.launch(line)
        process.finish()
        return process.log

    def start(self, line):
        process = self.launch("exec " + line)
        if not line.startswith("./"):  # the example says nothing
            wait_for(lambda: STARTED.search(process.log) or process.popen.poll() is not None, line)
        self.jobs.append(process)
        return process

    def interrupt(self, process):
        if "testpmd" in process.popen.args[-1]:
            process.type("quit\n")
        else:
            process.send(signal.SIGINT)
        assert process.popen.wait(PATIENCE) in (0, -signal.SIGINT), process.log


class Reader(Machine):
    def __init__(self, lab):
        super().__init__(lab)
        self.run(f"meson install -C {shlex.quote(str(BUILD))} --no-rebuild --quiet && ldconfig")

    def type(self, line, endless):
        if line.startswith("export "):
            self.exports += line + "; "
        elif line.endswith("&"):
            self.start(line[:-1])
        elif endless:
            self.interrupt(self.start(line))
        else:
            self.run(line)

    def leave(self):
        while self.jobs:
            process = self.jobs.pop()
            if process.popen.poll() is None:
                self.interrupt(process)
            assert process.popen.returncode in (0, -signal.SIGINT), process.log
