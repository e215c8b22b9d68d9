# SPDX-License-Identifier: BSD-3-Clause
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("kni_program", "lab", "namespace", "nics")

from hugepages import POOL, SCRIPT, pool  # noqa: E402
from lab import Lab, need  # noqa: E402
from make_capture import mixed_frames, write_pcap  # noqa: E402
from namespace import Namespace  # noqa: E402
from nics import Nics  # noqa: E402

# Under nohup or in the background, the programs would inherit these ignored, and keep to that.
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Every program takes hugepages if there are some, so none may run while the pool changes."""
    for item in items:
        form = item.callspec.params.get("either_form") if hasattr(item, "callspec") else None
        if "reserve" in item.fixturenames or form == "-i":
            item.add_marker("alone")


@pytest.fixture
def lab():
    # pytest's own directories are too deep for a telemetry socket's address.
    with tempfile.TemporaryDirectory(prefix="vecnet-") as path:
        instance = Lab(Path(path))
        yield instance
        instance.close()


@pytest.fixture
def mixed(lab):
    """A capture of 1000 different frames of 60 to 1514 bytes."""
    write_pcap(lab.path / "mixed.pcap", mixed_frames(1000))
    return lab.path / "mixed.pcap"


@pytest.fixture
def captures():
    if not os.environ.get("VECNET_CAPTURES"):
        pytest.skip("VECNET_CAPTURES names no directory of real captures")
    return Path(os.environ["VECNET_CAPTURES"])


@pytest.fixture
def root():
    need(os.geteuid() == 0, "root")


@pytest.fixture
def reserve(request, lab, root):
    """Adds hugepages to the machine's pool, until the test ends."""
    assert request.node.get_closest_marker("alone"), "mark this test as one that runs alone"
    need(os.access(POOL / "nr_hugepages", os.W_OK), "hugepages that can be reserved")
    before, script = pool("nr"), [SCRIPT, "--state", lab.path / "state"]
    yield lambda pages, *options: subprocess.run(
        [*script, "--node", "0", "--pages", str(before + pages), *options], check=True)
    lab.close()
    subprocess.run([*script, "--undo"], check=True)
    assert pool("nr") == before and not (lab.path / "huge pages").exists()


@pytest.fixture
def nics(lab):
    return Nics(lab)


@pytest.fixture(params=["eal", "-i"])
def either_form(request, nics):
    """Runs a test with its NICs among the EAL's arguments, and again with them after -i."""
    if request.param == "-i":
        nics.with_eal = False
        request.getfixturevalue("reserve")(256, "--no-mount")


@pytest.fixture
def namespace(lab, root):
    """Makes a new network namespace at each call."""
    return lambda ipv6=False: Namespace(lab, ipv6)


@pytest.fixture
def veth(namespace):
    """Runs a command in a new network namespace that holds the veth pair "left" and "right"."""
    home = namespace()
    home.run("ip link add left up type veth peer name right; ip link set right up")
    home.wait_for_state("left", "UP")
    home.wait_for_state("right", "UP")
    return home.enter
