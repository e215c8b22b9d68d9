# SPDX-License-Identifier: BSD-3-Clause
"""The cluster of scripts/cluster.sh, as its administrator and its tenants see it."""

import contextlib
import json
import socket
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy" / "kubernetes"
PATIENCE = 180
NODES = ["node1", "node2"]
RESTRICTED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]},
              "runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
SLEEP = "trap exit TERM; sleep infinity & wait"


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return result


def kubectl(*words, check=True, **options):
    result = subprocess.run(["kubectl", *map(str, words)], capture_output=True, text=True,
                            timeout=PATIENCE, **options)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result.stdout if result.returncode == 0 else None


def get(*words):
    found = json.loads(kubectl("get", "-o", "json", *words))
    return found.get("items", found)


def create(kind, metadata, api="v1", **rest):
    kubectl("apply", "-f", "-",
            input=json.dumps({"apiVersion": api, "kind": kind, "metadata": metadata, **rest}))


def on_node(verb, node, *words):
    output = None if verb == "boot" else subprocess.PIPE  # its daemons would hold a pipe open
    return subprocess.run([ROOT / "tests/cluster/node.sh", verb, node, *words], check=True,
                          stdout=output, text=True).stdout


def ports(node):
    """By label, or else by name. There are none while the switch is down."""
    root = on_node("root", node).strip()
    with socket.socket(socket.AF_UNIX) as connection, contextlib.suppress(OSError, ValueError):
        connection.connect(f"{root}/run/vecnet/k8s/k8s.sock")
        connection.sendall(b'{"command": "port list"}')
        connection.shutdown(socket.SHUT_WR)
        return {port["label"] or port["name"]: port
                for port in json.load(connection.makefile())["ports"]}
    return {}


def leases(network=None):
    selector = f"dra.vecnet/network={network}" if network else "dra.vecnet/network!=underlay"
    return [lease["metadata"]["annotations"]["dra.vecnet/address"]
            for lease in get("-n", "vecnet", "leases", "-l", selector)]


def wait_until_ready():
    def ready():
        pods = get("-n", "vecnet", "pods")
        return len(pods) == 2 * len(NODES) and all(
            "deletionTimestamp" not in pod["metadata"]
            and {"type": "Ready", "status": "True"}.items() <= condition.items()
            for pod in pods for condition in pod["status"].get("conditions", [{}])
            if condition.get("type", "Ready") == "Ready")
    wait_for(ready, "vecnet's pods")


@contextlib.contextmanager
def without(daemon):
    """Takes vecnet-switch or vecnet-agent off every node meanwhile."""
    def select(nodes):
        kubectl("-n", "vecnet", "patch", "daemonset", daemon, "-p",
                json.dumps({"spec": {"template": {"spec": {"nodeSelector": nodes}}}}))

    select({"no": "node"})
    try:
        wait_for(lambda: not get("-n", "vecnet", "pods", "-l", f"app.kubernetes.io/name={daemon}"),
                 f"{daemon} to go")
        yield
    finally:
        select(None)


class Pod:
    def __init__(self, tenant, name, node=None):
        self.name, self.node, self.namespace = name, node, tenant.name

    def kubectl(self, *words, **options):
        return kubectl("-n", self.namespace, *words, **options)

    def get(self):
        return get("-n", self.namespace, "pod", self.name)

    def is_running(self):
        return "running" in self.get()["status"].get("containerStatuses", [{}])[0].get("state", {})

    def running(self):
        wait_for(self.is_running, f"{self.name} to run")
        self.node = self.get()["spec"]["nodeName"]
        return self

    def waits(self, *texts):
        """Until an event says why it does not run."""
        wait_for(lambda: any(all(text in event["message"] for text in texts) for event in get(
            "-n", self.namespace, "events", f"--field-selector=involvedObject.name={self.name}")),
            f"an event with {texts}")
        assert not self.is_running()

    def run(self, script, **options):
        return self.kubectl("exec", self.name, "--", "sh", "-ec", script, **options)

    def spawn(self, command):
        return subprocess.Popen(
            ["kubectl", "-n", self.namespace, "exec", self.name, "--", "sh", "-c",
             f"echo $$ >/tmp/pid; exec {command}"], stdout=subprocess.PIPE, text=True)

    def interrupt(self, process):
        """The JSON report of what spawn() has started."""
        self.run("kill -INT $(cat /tmp/pid)")
        report = json.loads(process.communicate(timeout=PATIENCE)[0])
        assert process.returncode == 0, report
        return report

    def port(self, request="net1"):
        return ports(self.node).get(f"{self.namespace}/{self.name}/{request}", {})

    def status(self):
        """What its claim says of each interface."""
        claim = self.get()["status"]["resourceClaimStatuses"][0]["resourceClaimName"]
        return {device["networkData"]["interfaceName"]: device["networkData"] for device in
                get("-n", self.namespace, "resourceclaim", claim)["status"]["devices"]}

    def mac(self):
        return self.status()["vecring:net1/eth0"]["hardwareAddress"]

    def address(self, name="net1"):
        return self.status()[name]["ips"][0].partition("/")[0]

    def delete(self):
        self.kubectl("delete", "pod", self.name)


class Tenant:
    """A namespace at the restricted level."""

    def __init__(self, name):
        self.name = name
        create("Namespace", {"name": name,
                             "labels": {"pod-security.kubernetes.io/enforce": "restricted"}})
        wait_for(lambda: get("-n", name, "serviceaccounts"), "its service account")

    def network(self, **parameters):
        """A new class."""
        name = f"{self.name}-{len(get('deviceclasses'))}"
        create("DeviceClass", {"name": name}, "resource.k8s.io/v1", spec={
            "selectors": [{"cel": {"expression": 'device.driver == "dra.vecnet"'}}],
            "config": [{"opaque": {"driver": "dra.vecnet", "parameters": parameters}}]})
        return name

    def pod(self, name, node, *classes, script=SLEEP, count=1, config=(), claim=None, uses=True):
        """With the requests net1, net2 and so on."""
        metadata = {"name": name, "namespace": self.name}
        devices = {"devices": {"config": config, "requests": [
            {"name": f"net{number}", "exactly": {"deviceClassName": each, "count": count}}
            for number, each in enumerate(classes, 1)]}}
        if claim:
            create("ResourceClaim", {**metadata, "name": claim}, "resource.k8s.io/v1", spec=devices)
        else:
            create("ResourceClaimTemplate", metadata, "resource.k8s.io/v1", spec={"spec": devices})
        create("Pod", metadata, spec={
            "nodeSelector": {"kubernetes.io/hostname": node},
            "terminationGracePeriodSeconds": 2,
            "automountServiceAccountToken": False,
            "resourceClaims": [{"name": "nets", **({"resourceClaimName": claim} if claim else
                                                   {"resourceClaimTemplateName": name})}],
            "containers": [{"name": "main", "image": "localhost/vecnet", "imagePullPolicy": "Never",
                            "command": ["sh", "-c", script], "securityContext": RESTRICTED,
                            "resources": {"claims": [{"name": "nets"}] * uses}}]})
        return Pod(self, name, node)
