# SPDX-License-Identifier: BSD-3-Clause
"""The manual's commands work as written, and what meson installs works where it lands."""

import re
import subprocess

import pytest

from lab import BUILD, CPUS, ROOT
from manual import Reader, blocks

pytestmark = pytest.mark.release_only

PAGES = {path.name: path for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}
ELSEWHERE = {"README.md": "test_main_job.py and scripts/fresh-debian.sh",
             "install.md": "scripts/fresh-debian.sh", "bare-metal.md": "scripts/pci-rig.sh"}
PROGRAMS = ["capture", "ctl", "kni", "l2fwd", "pktgen"]

# Links stand in for NICs, and long runs are cut short.
STAND_INS = {
    "trace.pcapng": "<(scripts/make_capture.py /dev/stdout --count 50)",
    "0000:03:00.0": "vecring:dut/in", "0000:03:00.1": "vecring:dut/out",
    "--duration 10": "--duration 1", "--rate 50%": "--rate 10kpps --count 100",
    "--rfc2544": "--rfc2544 --duration 0.05 --size 64 --rate 10kpps",
    "-w - | wireshark -k -i -": "-w - --duration 0.2 | tshark -r -",
    # How late a frame is depends on the machine.
    "200us": "10s",
    "--keep 512": "--keep 8", "app.c": f"'{ROOT}/tests/compat/kni_program.c'",
    # It has a test of its own, and needs a router.
    "--gateway 10.1.0.1": "", "--gateway 10.2.0.1": "",
    "dpdk-testpmd --no-huge": f"dpdk-testpmd --lcores=0@{CPUS[0]},1@{CPUS[0]} --no-huge",
    # No host has all of the files, and this one has no port to pass the doctor.
    "noiommu_mode": "noiommu_mode || true", "--root copy": "--root copy | grep -i hugepages",
    "meson install": "meson install --no-rebuild",
}
ENDLESS = re.compile(r"^vecnet-(capture(?!.*\|)|l2fwd)|testpmd|^tcpdump -ni|^dumpcap")
# The other ends that a page takes for granted.
WIRE = ("vecnet-l2fwd -i vecring:dut/in,master -i vecring:dut/out,master -i vecring:demo/in,master "
        "-i vecring:demo/out,master --push-back 60")
NEEDS_THE_WIRE = {"capture.md", "measuring.md", "moving.md", "pktgen.md"}


@pytest.fixture
def reader(lab, root):
    return Reader(lab)


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted(name for name, path in PAGES.items()
                                        if blocks(path) and name not in ELSEWHERE))
def test_each_page_s_commands(reader, page):
    for block in blocks(PAGES[page]):
        if page in NEEDS_THE_WIRE:
            reader.start(WIRE)
        if page == "pktgen.md":  # a sender fails if nothing takes its frames
            reader.start("vecnet-pktgen -i vecring:demo/out --rx-only")
        for line in block:
            for written, typed in STAND_INS.items():
                line = line.replace(written, typed)
            reader.type(line, ENDLESS.search(line))
        reader.leave()


@pytest.mark.parametrize("page", sorted(name for name, path in PAGES.items() if blocks(path)))
def test_a_block_that_is_pasted_whole_waits_for_its_program(page):
    for block in blocks(PAGES[page]):
        for line, following in zip(block, block[1:]):
            if re.match(r"vecnet-.*&$", line) and re.match(r"ip |vecnet-ctl ", following):
                assert re.match(r"vecnet-ctl .*wait", following), line


def test_every_link_leads_somewhere():
    def anchors(path):
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
                for title in re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)}

    for page in PAGES.values():
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page, target)
    assert all(f"(docs/{name})" in PAGES["README.md"].read_text() for name in PAGES
               if name != "README.md")


def test_each_promise_of_trust_names_a_test_that_exists():
    code = "".join(path.read_text() for pattern in ("e2e/*/*.py", "unit/*.c")
                   for path in (ROOT / "tests").glob(pattern))
    rows = re.findall(r"^\|.*\| (.*) \|$", PAGES["trust.md"].read_text(), re.MULTILINE)
    for cell in set(rows) - {"Test", "---"}:
        for name in cell.replace("`", "").split(", "):
            assert (ROOT / name).exists() or re.search(rf"^(def )?{name}\(", code, re.M), name
    assert len(rows) > 40


def test_the_architecture_has_every_directory():
    text = PAGES["architecture.md"].read_text()
    for path in [*ROOT.glob("apps/*/"), *ROOT.glob("lib/*/"), *ROOT.glob("lib/vecring/*/")]:
        assert not path.is_dir() or f"`{path.relative_to(ROOT)}" in text


def test_man_pages_have_every_option(reader):
    for program in PROGRAMS:
        page = reader.run(f"MANWIDTH=400 man --warnings vecnet-{program}")
        options = set(re.findall(r"--[a-z][a-z0-9-]*", reader.run(f"vecnet-{program} --help")))
        assert options <= set(re.findall(r"--[a-z][a-z0-9-]*", page)) and "warning" not in page
    table = PAGES["vecring.md"].read_text().split("## Device arguments")[1].split("\n\n")[1]
    page = reader.run("man 7 vecring")
    assert all(key in page for key in re.findall(r"`(\w+=)", table))


def test_the_page_of_options_is_what_the_programs_print():
    assert PAGES["options.md"].read_text() == subprocess.check_output(
        [ROOT / "man" / "options.sh", BUILD / "apps"], text=True), "run man/options.sh"


@pytest.mark.parametrize("page", ["capture.md", "kni.md", "measuring.md", "pktgen.md",
                                  "pairs.md", "programs.md", "switch.md"])
def test_each_option_in_a_guide_s_tables_exists(page):
    def options(text):
        return set(re.findall(r"--[a-z][a-z0-9-]*", text))

    described = options("\n".join(re.findall(r"^\| `-[^|]*", PAGES[page].read_text(), re.M)))
    assert described and described <= options(PAGES["options.md"].read_text())


def test_completion(reader):
    def offered(line):
        program = line.split()[0]
        return sorted(reader.run(
            f"source /usr/local/share/bash-completion/completions/{program}; COMP_LINE='{line}';"
            f'COMP_POINT={len(line)}; _vecnet {program}; echo "${{COMPREPLY[@]}}"').split())

    reader.start("vecnet-l2fwd -i vecring:web/eth0,master")
    assert offered("vecnet-pktgen --max") == ["--max-latency", "--max-loss"]
    assert offered("vecnet-l2fwd --mode ") == ["pair", "switch"]
    assert offered("vecnet-capture -i vecring:w") == ["web/eth0"]
    assert offered("vecnet-capture -w ") == []
    assert offered("vecnet-ctl d") == ["doctor", "dump"]
    assert offered("vecnet-ctl container ") == ["add", "attach", "del", "list", "restore"]
    assert offered("vecnet-ctl port ") == ["add", "del", "list", "set"]


@pytest.mark.parametrize("module, header, call", [
    ("vecring-pmd", "rte_pmd_vecring.h", "rte_pmd_vecring_tx_fd"),
    ("vecnet-kni", "vecnet/punt.h", "vn_kni_sync")])
def test_programs_build_on_the_installed_libraries(lab, reader, module, header, call):
    (lab.path / "a.c").write_text(
        f"#include <{header}>\nint main(void) {{ void *volatile f = {call}; return !f; }}\n")
    reader.run(f"cc -Wall -Werror a.c $(pkg-config --cflags --libs {module}) && ./a.out")


def test_a_checkout_s_programs_run_beside_an_installed_driver(reader):
    report = reader.run("build/release/apps/vecnet-pktgen -i vecring:a/b,master -i vecring:a/b "
                        "--count 1000 --measure --max-loss 0")
    assert "received 1000 frames" in report


def test_the_packages_have_the_project_s_version():
    version = re.search(r"version: '(.*)'", (ROOT / "meson.build").read_text())[1]
    assert (ROOT / "debian" / "changelog").read_text().startswith(f"vecnet ({version})")
