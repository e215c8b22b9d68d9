"""What was written against the last release, or stored with it, keeps working."""

import json
import re
import subprocess
import sys

import pytest

import released
from kni_program import use_compat_program
from lab import BUILD, EAL, ROOT, hashes, wait_for
from released import NEW, OLD, OLD_ON_NEW, RELEASED, SOURCE

pytestmark = [pytest.mark.slow, pytest.mark.release_only]

PROGRAMS = ["capture", "ctl", "kni", "l2fwd", "pktgen"]
LIBRARIES = ["vecring/libvecring.so.0", "vecring/libvecnet-pcap.so.0",
             "vecring/librte_net_vecring.so", "kni-bridge/libvecnet-kni.so.0",
             "kni-bridge/compat/libvecnet-kni-compat.so.0"]
EXACT = ["--size", "64-1518", "--count", 200000, "--measure", "--max-loss", 0]

both_ways = pytest.mark.parametrize("first, second", [(OLD, NEW), (NEW, OLD)],
                                    ids=["old-new", "new-old"])
both_roles = pytest.mark.parametrize("roles", [("true", "false"), ("false", "true")],
                                     ids=["master-client", "client-master"])


@pytest.fixture(scope="module", autouse=True)
def built():
    released.build()


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@both_ways
@both_roles
def test_programs_talk_over_a_link(lab, first, second, roles):
    first.start(lab, "l2fwd", "-i", f"vecring:t/l,master={roles[0]}", "--push-back", 60)
    for queues in (1, 3):
        report = second.launch(lab, "pktgen", "-i", f"vecring:t/l,master={roles[1]}", *EXACT,
                               "--queues", queues).finish()
        assert report["measure"]["received"] == 200000


@both_ways
@both_roles
def test_a_sleeping_end_is_woken_for_every_frame(lab, first, second, roles):
    """Many more wake-ups than a bell holds. A lost one leaves the last frames unanswered."""
    first.spawn(lab, "examples/vecring-echo", f"vecring:t/l,master={roles[0]}").ready()
    report = second.launch(lab, "pktgen", "-i", f"vecring:t/l,master={roles[1]}", "--rate", "2kpps",
                           "--count", 1500, "--measure", "--max-loss", 0).finish()
    assert report["measure"]["received"] == 1500


@both_ways
def test_tcp_passes_with_its_offloads(lab, namespace, first, second):
    a, b = namespace(), namespace()
    ends = [first.start(lab, "kni", "-i", "vecring:t/l,master", prefix=a.enter),
            second.start(lab, "kni", "-i", "vecring:t/l", prefix=b.enter)]
    a.raise_host(1)
    b.raise_host(2)
    a.reaches("10.0.0.2")
    a.copy_to(b, "10.0.0.2")
    b.copy_to(a, "10.0.0.1")
    assert all(end.ask("/ethdev/xstats,0")["tx_offloaded_packets"] for end in ends)


@both_ways
def test_a_capture_reads_a_mirror(lab, mixed, first, second):
    switch = first.start(lab, "l2fwd", "-i", "vecring:t/l,master", "--mirror",
                         "vecring:t/m,master", "--mirror-direction", "rx")
    capture = second.start(lab, "capture", "-i", "vecring:t/m", "-w", "out.pcapng", "-c", 1000)
    switch.wait_for_link(1)
    second.launch(lab, "pktgen", "-i", "vecring:t/l", "--pcap", mixed, "--speed", "max").finish()
    capture.finish()
    assert hashes(lab.path / "out.pcapng") == hashes(mixed)


def test_the_released_ctl_drives_the_current_programs(lab):
    switch = NEW.start(lab, "l2fwd", "--mode", "switch", "-i", "vecring:t/a,master")
    OLD.ctl(switch, "port", "add", "vecring:t/b,master,static=02:00:00:00:00:07")
    OLD.ctl(switch, "port", "add", "vecring:t/b,master", status=2)
    NEW.launch(lab, "pktgen", "-i", "vecring:t/a", "-i", "vecring:t/b", "--dst-mac",
               "02:00:00:00:00:07", "--count", 100, "--measure", "--max-loss", 0).finish()
    for words in (["port", "list"], ["links"], ["top"], ["metrics"]):
        assert "t/b" in OLD.ctl(switch, *words)
    assert "02:00:00:00:00:07" in OLD.ctl(switch, "fdb", "show")
    assert json.loads(OLD.ctl(switch, "fdb", "flush", "--json")) == {"flushed": 1}
    assert json.loads(OLD.ctl(switch, "port", "del", 1, "--json"))["tx_packets"] == 100

    recorder = NEW.start(lab, "capture", "-i", "vecring:t/c,master", "-w", "out.pcap", "--keep", 1)
    NEW.launch(lab, "pktgen", "-i", "vecring:t/c", "--count", 7).finish()
    wait_for(lambda: recorder.port()["rx_packets"] == 7, "the frames")
    assert json.loads(OLD.ctl(recorder, "dump", "--json"))["frames"] == 7


def test_released_programs_run_on_the_current_libraries(lab, namespace):
    a, b = namespace(), namespace()
    echo = OLD_ON_NEW.spawn(lab, "examples/vecring-echo", "vecring:t/e,master").ready()
    OLD_ON_NEW.launch(lab, "pktgen", "-i", "vecring:t/e", *EXACT).finish()
    kni = OLD_ON_NEW.start(lab, "kni", "-i", "vecring:t/l,master", prefix=a.enter)
    OLD_ON_NEW.start(lab, "kni", "-i", "vecring:t/l", prefix=b.enter)
    a.raise_host(1)
    b.raise_host(2)
    a.reaches("10.0.0.2")
    a.copy_to(b, "10.0.0.2")
    for process, library in [(echo, LIBRARIES[0]), (kni, LIBRARIES[2]), (kni, LIBRARIES[3])]:
        with open(f"/proc/{process.pid}/maps") as maps:
            assert str(BUILD / "lib" / library) in maps.read()


def test_a_program_on_the_released_kni_api(lab, namespace):
    compat = "lib/kni-bridge/compat"
    output("cc", "-O2", SOURCE / "tests/compat/kni_program.c", "-o", lab.path / "program",
           f"-I{SOURCE / compat}", f"-L{RELEASED / compat}", "-lvecnet-kni-compat",
           *output("pkg-config", "--cflags", "--libs", "libdpdk").split())
    use_compat_program(namespace, lab.path / "program", released.library_path(BUILD))


def test_the_released_libpcap_program_and_its_preload(lab):
    for build in (RELEASED, BUILD):
        lab.spawn(sys.executable, SOURCE / "tests/e2e/pcap_program.py", environment={
            **NEW.environment, "LD_PRELOAD": str(build / "lib" / LIBRARIES[1])}).finish()


@pytest.mark.parametrize("name, app", [
    ("bare-metal", "l2fwd"), ("capture", "capture"), ("host", "l2fwd"), ("kni", "l2fwd"),
    ("l2fwd", "l2fwd"), ("pktgen", "pktgen"), ("streams", "pktgen"), ("switch", "l2fwd")])
def test_released_configurations_mean_the_same(lab, namespace, name, app):
    def run(version):
        home = namespace()
        process = version.launch(lab, app, "--conf", "a.conf", prefix=home.enter)
        if app != "pktgen":
            ports = json.loads(NEW.ctl(process.ready(), "port", "list", "--json"))["ports"]
            process.stop()
        else:
            ports = process.finish()["ports"]
        return [{key: port.get(key) for key in ("name", "port", "mtu", "queues", "vlan", "trunk",
                                                "uplink", "check_source", "max_macs", "mirror")}
                for port in ports]

    # Links stand in for the NICs, and for their isolated CPUs any will do.
    text = (SOURCE / "config" / f"{name}.conf").read_text()
    text = re.sub(r"= 0000:\S+\.(\d)", r"= vecring:nic/\1", text)
    (lab.path / "a.conf").write_text(re.sub(r"(?m)^cpus .*", "", text))
    if app == "pktgen":
        NEW.start(lab, "l2fwd", "--conf", SOURCE / "config" / "l2fwd.conf")
    assert run(NEW) == run(OLD) != []


def test_released_gate_baselines_and_results_open(lab):
    write = ("from regression.results import Results, as_json\n"
             "for name, runs in ('old', [2, 2.01, 1.99, 2, 2]), ('new', [1.5, 1.5, 1.5]):\n"
             "    open(name + '.json', 'w').write(as_json(Results(\n"
             "        '2026-01-01', {'cpu': 'a CPU'}, 3, {'link:64': {'a ratio': runs}})))")
    lab.spawn(sys.executable, "-c", write,
              environment={"PYTHONPATH": str(SOURCE / "bench")}).finish()
    for source, results, directory in [(SOURCE, "new.json", "first"),
                                       (ROOT, "first/results.json", "second")]:
        lab.spawn(sys.executable, source / "bench" / "gate.py", "--baseline", "old.json",
                  "--results", results, "--output", directory).finish(3)
    first, second = (json.loads((lab.path / directory / "results.json").read_text())
                     for directory in ("first", "second"))
    assert first.items() <= second.items()


def keys(value, path=""):
    """The path of each value in a JSON document, with its type."""
    if isinstance(value, dict):
        return {each for key, item in value.items() for each in keys(item, f"{path}/{key}")}
    if isinstance(value, list):
        return {each for item in value for each in keys(item, f"{path}[]")}
    return {f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"}


def switch_names(lab, home, version):
    switch = version.start(
        lab, "l2fwd", "--mode", "switch", "--instance", "sw", "--kni", "-i", "vecring:t/a,master",
        "-i", "vecring:t/b,master", "--mirror", "vecring:t/m,master", prefix=home.enter)
    capture = version.start(lab, "capture", "--instance", "cap", "-i", "vecring:t/m", "-w", "out",
                            "--keep", 1).wait_for_link()
    found = {"pktgen": version.launch(lab, "pktgen", "-i", "vecring:t/a", "-i", "vecring:t/b",
                                      "--count", 100, "--measure").finish()}
    for process, *words in [(switch, "port", "add", "vecring:t/c,master"), (switch, "top"),
                            (switch, "port", "list"), (switch, "links"), (switch, "fdb", "show"),
                            (switch, "fdb", "flush"), (switch, "port", "del", "vecring:t/c"),
                            (capture, "dump")]:
        found[" ".join(words)] = json.loads(version.ctl(process, *words, "--json"))
    found["error"] = json.loads(version.ctl(switch, "port", "del", 9, "--json", status=2))
    for name, process, query in [
            ("switch", switch, "/vecnet/info"), ("capture", capture, "/vecnet/info"),
            *(("switch", switch, f"/vecnet/port,{port}") for port in range(4)),
            *(("switch", switch, f"/ethdev/{each},0") for each in ("stats", "xstats"))]:
        found[f"{name} {query}"] = process.ask(query)
    metrics = version.ctl(switch, "metrics") + version.ctl(capture, "metrics")
    found.update(capture=capture.stop(), switch=switch.stop())
    return keys(found) | set(re.findall(r"(?m)^vecnet_\S+", metrics))


def pair_names(lab, home, version):
    pair = version.start(lab, "l2fwd", "--kni", "-i", "vecring:t/a,master", "-i",
                         "vecring:t/b,master", prefix=home.enter)
    search = version.launch(lab, "pktgen", "-i", "vecring:t/a", "-i", "vecring:t/b", "--rfc2544",
                            "--duration", 0.05, "--size", 64, "--rate", "10kpps").finish()
    telemetry, report = pair.port(), pair.stop()
    kni = version.start(lab, "kni", "-i", "vecring:t/k,master", prefix=home.enter)
    return keys({"search": search, "telemetry": [telemetry, kni.port()], "pair": report,
                 "kni": kni.stop()})


@pytest.mark.parametrize("names", [switch_names, pair_names])
def test_no_json_key_telemetry_key_or_metric_is_gone(lab, namespace, names):
    old, new = (names(lab, namespace(), version) for version in (OLD, NEW))
    assert len(old) > 100 and old - new == set()


@pytest.mark.parametrize("command",
                         [*(f"apps/vecnet-{name}" for name in PROGRAMS), "bench/gate.py"])
def test_no_option_is_gone(command):
    old, new = (
        set(re.findall(r"(?<![\w-])(?:--[a-z][\w-]*|-[A-Za-z]\b)|link:\w+",
                       output(*words, "--help")))
        for words in ([[sys.executable, SOURCE / command], [sys.executable, ROOT / command]]
                      if command.endswith(".py") else [[RELEASED / command], [BUILD / command]]))
    assert len(old) > 3 and old - new == set()


def test_no_device_argument_is_gone(lab):
    device = ("eth_vecring0,domain=t,link=l,master=true,mac=02:00:00:00:00:01,socket=0,lines=64,"
              f"queue=128,dir={lab.links},isa=sse,store=stream,owner=0,group=0,mode=0600")
    for version in (OLD, NEW):
        version.launch(lab, "l2fwd", "--check", "-i", device).finish()
    assert NEW.start(lab, "l2fwd", *EAL, "--vdev", re.sub(r",(owner|group)=0", "", device), "--",
                     "-p", 1).stop()["ports"]


@pytest.mark.parametrize("library", LIBRARIES)
def test_no_exported_symbol_is_gone(library):
    old, new = (set(output("nm", "-D", "--defined-only", "--format=just-symbols",
                           build / "lib" / library).split()) for build in (RELEASED, BUILD))
    assert old and old - new == set()
