# SPDX-License-Identifier: BSD-3-Clause
"""A QEMU guest with Debian's kernel and busybox, whose only NICs are vhost-user sockets."""

import base64
import hashlib
import random
import re
import shutil
import subprocess
import sys

from lab import ROOT, need, wait_for

KERNEL = ROOT / "build" / "rig" / "vmlinuz"
QEMU = "qemu-system-x86_64"
ENDED = "script ended with "

# Sends a file, then hashes what comes back. With a line on its input, it goes past the middle.
SERVE = """
import hashlib, socket, sys
data = open("file", "rb").read()
server = socket.create_server(("", 5001), family=socket.AF_INET6, dualstack_ipv6=True)
print("ready", flush=True)
with server.accept()[0] as peer:
    peer.sendall(data[:len(data) // 2])
    print("halfway", flush=True)
    sys.stdin.readline()
    peer.sendall(data[len(data) // 2:])
print(hashlib.md5(server.accept()[0].makefile("rb").read()).hexdigest())
"""


def need_qemu():
    need(all(map(shutil.which, (QEMU, "busybox", "cpio"))) and KERNEL.exists(),
         "QEMU, busybox and a guest's kernel, which scripts/test.sh fetches")


class Vm:
    def __init__(self, lab, sockets, modules=(), queues=1, properties=""):
        """Each socket, where a switch listens, becomes ethN. The properties are virtio-net's."""
        self.lab = lab
        initramfs = lab.path / f"initramfs{len(lab.processes)}"
        with initramfs.open("wb") as archive:
            subprocess.run([ROOT / "tests/rig/kernel.sh", "initramfs", "tests/rig/shell.sh",
                            "virtio_pci", "virtio_net", *modules], stdout=archive, check=True)
        nics = [word for n, path in enumerate(sockets) for word in (
            "-chardev", f"socket,id=c{n},path={path},reconnect=1",
            "-netdev", f"vhost-user,id=n{n},chardev=c{n},queues={queues}",
            # Without KVM, QEMU 7.2 crashes as a guest unmasks a vhost device's MSI-X vectors.
            "-device", f"virtio-net-pci,netdev=n{n},mac={self.mac(n)},romfile=,vectors=0"
            + ",mq=on" * (queues > 1) + f",{properties}" * bool(properties))]
        self.process = lab.spawn(
            QEMU, "-accel", "tcg", "-smp", queues, "-M", "q35,memory-backend=ram",
            "-object", "memory-backend-memfd,id=ram,size=256M,share=on", *nics,
            "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot",
            "-kernel", KERNEL, "-initrd", initramfs,
            "-append", "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests",
            stdin=subprocess.PIPE).wait_for_log("guest is up")
        self.scripts = 0

    @staticmethod
    def mac(nic):
        return f"52:54:00:00:00:{nic + 1:02x}"

    def run(self, script):
        """What the script printed under "sh -e", once it has succeeded."""
        mark = len(self.process.log)
        self.scripts += 1
        self.process.type(base64.b64encode(script.encode()).decode() + "\n")
        self.process.wait_for_log(ENDED, self.scripts)
        output, status = wait_for(
            lambda: re.search(f"(?s)(.*){ENDED}(\\d+)\\.", self.process.log[mark:]),
            "its status").groups()
        assert status == "0", output
        return output

    def copy(self, host, address, midway=lambda: None, size=4 << 20):
        """Fetch a file from a namespace by TCP and send it back, and check it at each end."""
        data = random.Random(self.scripts).randbytes(size)
        (self.lab.path / "file").write_bytes(data)
        server = host.spawn(sys.executable, "-c", SERVE, stdin=subprocess.PIPE).ready()
        # Large writes, so that the guest has large frames to send.
        self.run(f"""rm -f /tmp/file /tmp/done; mkfifo /tmp/done
                     (set +e
                      nc {address} 5001 -e sh -c 'cat >/tmp/file'
                      nc {address} 5001 -e dd if=/tmp/file bs=1M status=none
                      md5sum /tmp/file >/tmp/done) &""")
        server.wait_for_log("halfway")
        midway()
        server.type("\n")
        assert hashlib.md5(data).hexdigest() in self.run("cat /tmp/done")
        server.finish()
        assert hashlib.md5(data).hexdigest() in server.log
