#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""In the cluster of scripts/cluster.sh: how soon pods get their links, and how fast those are."""

import contextlib
import json
import os
import re
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from typing import Any, Callable

from harness import driver, rig

PODS = 50
ROUNDS = 3
NODE, AGENT = "node1", "http://192.0.2.101:9437/metrics"
EXAMPLES = rig.ROOT / "deploy" / "kubernetes" / "examples"


def kubectl(*words: object, text: str | None = None) -> str:
    result = subprocess.run(["kubectl", *map(str, words)], input=text, capture_output=True,
                            text=True)
    if result.returncode:
        raise rig.BenchError(result.stderr)
    return result.stdout


def create_pods(count: int, links: int) -> None:
    """Copies of the example's tester. Returns once they all run."""
    kubectl("apply", "-f", EXAMPLES / "networks.yaml")
    template, _, pod = json.loads(kubectl("apply", "-f", EXAMPLES / "links.yaml", "-o", "json",
                                          "--dry-run=client"))["items"]
    pod["spec"]["nodeSelector"] = {"kubernetes.io/hostname": NODE}
    requests = template["spec"]["spec"]["devices"]["requests"]
    requests += [{**requests[0], "name": f"net{number + 1}"} for number in range(1, links)]
    template["metadata"] = {"name": f"links{links}"}
    pod["spec"]["resourceClaims"][0]["resourceClaimTemplateName"] = f"links{links}"
    if not links:
        del pod["spec"]["resourceClaims"], pod["spec"]["containers"][0]["resources"]
    pods = [{**pod, "metadata": {"name": f"pod{number}"}} for number in range(count)]
    kubectl("apply", "--server-side", "-f", "-",
            text=json.dumps({"apiVersion": "v1", "kind": "List", "items": [template, *pods]}))
    while kubectl("get", "pods", "--no-headers").count(" Running ") < count:
        time.sleep(0.25)


def preparing_seconds() -> float:
    with urllib.request.urlopen(AGENT) as page:
        return sum(map(float, re.findall(r"prepare_seconds_sum.* (.*)", page.read().decode())))


def start() -> dict[str, Any]:
    """The hook lets a container start only once the switch serves its port."""
    seconds: dict[str, list[float]] = {"with links": [], "with none": []}
    before = preparing_seconds()
    for number in range(ROUNDS):
        rig.progress(f"{PODS} pods: round {number + 1} of {ROUNDS}")
        for name, times in seconds.items():
            began = time.monotonic()
            create_pods(PODS, int(name == "with links"))
            times.append(time.monotonic() - began)
            kubectl("delete", "pods", "--all")
    result = {name: sorted(times)[ROUNDS // 2] for name, times in seconds.items()}
    result["in the agent, for each claim"] = (preparing_seconds() - before) / PODS / ROUNDS
    print(f"\nSeconds until {PODS} pods run on one node")
    for name, value in result.items():
        print(f"{name:<42}{value:>18.3f}")
    return result


def pid_of(pattern: str) -> int:
    def find() -> str:
        return subprocess.run(["pgrep", "-of", pattern], capture_output=True, text=True).stdout
    rig.wait_for(find, pattern)
    return int(find())


def sampler(control: Path, receiver: str, programs: list[rig.Pausable]) -> Callable[[], float]:
    def delivered() -> int:
        return sum(port["tx_packets"] for port in json.loads(rig.command(control, "port list"))[
            "ports"] if port["label"].endswith(receiver))

    def sample() -> float:
        for program in programs:
            program.resume()
        rate = rig.rate_of(delivered)
        for program in programs:
            program.pause()
        return rate

    rig.wait_for(delivered, "frames")
    sample()
    return sample


def commands(at: driver.Setting, links: list[str], mac: str, tag: str,
             count: int) -> list[list[str]]:
    """From the first link to the second, in two programs or in one. The tag names them."""
    sender, receiver = ["-i", links[0], "--dst-mac", mac], ["-i", links[1]]
    ends = [sender, [*receiver, "--rx-only"]] if count == 2 else [[*sender, *receiver]]
    return [["vecnet-pktgen", *options, "--cpus", str(at.tx_cpu), "-T", "0", "--instance",
             f"{tag}{number}"] for number, options in enumerate(ends)]


def in_pods(stack: contextlib.ExitStack, at: driver.Setting, count: int) -> Callable[[], float]:
    create_pods(count, 2)
    stack.callback(kubectl, "delete", "pods", "--all")
    root = subprocess.check_output([rig.ROOT / "tests/cluster/node.sh", "root", NODE], text=True)
    control, receiver = Path(root.strip(), "run/vecnet/k8s/k8s.sock"), f"pod{count - 1}/net2"
    ports = json.loads(rig.command(control, "port list"))["ports"]
    mac, = (port["keys"]["static"] for port in ports if port["label"].endswith(receiver))
    for pid in subprocess.check_output(["pgrep", "-f", "^vecnet-l2fwd --conf"], text=True).split():
        os.sched_setaffinity(int(pid), {at.rx_cpu})
    links = ["vecring:net1/eth0", "vecring:net2/eth0"]
    for number, command in enumerate(commands(at, links, mac, "pod", count)):
        client = stack.enter_context(subprocess.Popen(
            ["kubectl", "exec", f"pod{number}", "--", *command], stderr=subprocess.DEVNULL))
        stack.callback(client.kill)
    return sampler(control, receiver, [rig.Pausable(pid_of(f"^vecnet-pktgen .* pod{number}$"))
                                       for number in range(count)])


def plain(stack: contextlib.ExitStack, at: driver.Setting, count: int,
          directory: Path) -> Callable[[], float]:
    """The programs that the images hold, with the keys that the agent gives."""
    for package in (rig.ROOT / "build" / "packages").glob("*.deb"):
        subprocess.run(["dpkg", "-x", package, directory], check=True)
    libraries = {str(path.parent) for path in directory.rglob("lib*.so*")}

    def run(app: str, *words: object) -> rig.Process:
        return stack.enter_context(contextlib.closing(rig.Process(
            ["env", f"LD_LIBRARY_PATH={':'.join(libraries)}", f"VECRING_DIR={directory}",
             f"VECNET_CONTROL_DIR={directory}", directory / "usr" / "bin" / app, *words],
            directory / str(words[-1]))))

    links = {f"vecring:net{number}/eth0": f"02:00:00:00:00:0{number}" for number in (1, 2)}
    switch = run("vecnet-l2fwd", "--mode", "switch", "-T", 0, *(
        f"--port={link},master,label={mac},vlan=10,static={mac},check-source,bpdu-guard"
        for link, mac in links.items()), "--instance", "switch")
    os.sched_setaffinity(switch.pid, {at.rx_cpu})
    rig.wait_for(lambda: "ready\n" in switch.log.read_text(), "the switch")
    mac = [*links.values()][1]
    return sampler(directory / "switch.sock", mac,
                   [run(*command) for command in commands(at, [*links], mac, "plain", count)])


def run(test: str, at: driver.Setting, seconds: float) -> dict[str, Any]:
    if test == "start":
        return start()
    count, title = (2, "Pod to pod") if test == "rate" else (1, "Between one pod's two links")
    return driver.compare(
        f"{title}, 64 B, Mpps", lambda stack, directory: {
            "pods": in_pods(stack, at, count),
            "plain processes": plain(stack, at, count, directory)},
        at, seconds, [driver.Ratio("pods / plain processes", "pods", ["plain processes"])])


if __name__ == "__main__":
    TESTS = ["start", "rate", "loop"]
    BENCHMARK = driver.Benchmark(__doc__, TESTS, TESTS, run, seconds=10, hugepages=0)
    if "CLUSTER" not in os.environ:
        driver.parse_options(BENCHMARK)
        rig.build(BENCHMARK.packages)
        cluster = str(rig.ROOT / "scripts" / "cluster.sh")
        os.execv(cluster, [cluster, "env", "-C", os.getcwd(), sys.executable, *sys.argv])
    driver.main(BENCHMARK)
