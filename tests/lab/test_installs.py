"""cellring as pip installs it, and as an ordinary user runs it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from tests.helpers import ROOT, cellring
from tests.lab.stock import mn, with_controller

UV = [sys.executable, "-m", "uv", "--quiet", "--no-config"]

OWN_SCRIPT = """
import controller, testbed, topologies
import cellring
from cellring.topologies.dcell import DCell

assert controller.MINE and testbed.MINE and topologies.MINE
with cellring.Lab(DCell(2, 1)) as lab:
    assert lab.check()["ok"]
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the working tree, committed to a repository of its own."""
    folder = tmp_path_factory.mktemp("install") / "source"
    unwanted = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, folder, symlinks=True, ignore=unwanted)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in ("init -q", "add .", "commit -qm copy"):
        subprocess.run([*git, *step.split()], check=True)
    return folder


@pytest.fixture(scope="module")
def wheel(source):
    """Built from the sdist, which proves that too."""
    build = ["build", "--python", sys.executable, "--out-dir", source.parent, source]
    subprocess.run([*UV, *build], check=True)
    return next(source.parent.glob("*.whl"))


def install(wheel, python, folder):
    """With uv, because pip takes several times as long over the dependencies."""
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    subprocess.run([*UV, "pip", "install", "--python", folder / "bin/python", wheel], check=True)
    return folder / "bin/cellring"


def test_the_wheel_has_one_package(wheel):
    tops = {name.partition("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {top for top in tops if "dist-info" not in top} == {"cellring", "pytest_cellring.py"}


@pytest.fixture(scope="module")
def installed(wheel):
    """On the system's Python, in a folder that any user may read."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        Path(name).chmod(0o755)
        yield install(wheel, "/usr/bin/python3", Path(name, "venv"))


def find_python(version):
    """On PATH, or through pyenv."""
    ask = f"python{version} -c 'import sys; print(sys.executable)'"
    environment = {**os.environ, "PYENV_VERSION": version}
    found = subprocess.run(ask, shell=True, env=environment, capture_output=True, text=True)
    return found.stdout.strip() or pytest.skip(f"this machine has no Python {version}")


@pytest.mark.parametrize(("version", "route"), [("3.10", "git"), ("3.13", "wheel")])
def test_an_install_works_beside_the_users_own_modules(version, route, source, wheel, tmp_path):
    program = install(wheel, find_python(version), tmp_path / "venv")
    python = program.with_name("python")
    if route == "git":
        pip = [sys.executable, "-m", "pip", "--quiet", "--python", python, "install"]
        subprocess.run([*pip, "--force-reinstall", "--no-deps", f"git+file://{source}"], check=True)
    for module in ("controller", "testbed", "topologies"):
        (tmp_path / f"{module}.py").write_text("MINE = True")
    (tmp_path / "experiment.py").write_text(OWN_SCRIPT)
    subprocess.run([python, "experiment.py"], cwd=tmp_path, check=True)

    subprocess.run([program, "examples", tmp_path], check=True)
    subprocess.run([program, "drill", "own-graph.yaml", "-o", "out"], cwd=tmp_path)
    result = json.loads((tmp_path / "out/result.json").read_text())
    assert result["versions"]["python"].startswith(f"{version}.")
    assert all(stream["recovered"] and not stream["duplicates"] for stream in result["traffic"])
    assert "Tromsø" in (tmp_path / "out/report.html").read_text()


def test_stock_mn_finds_an_installed_package(installed):
    lines = ["await faults: none", "pingall"]
    shown = with_controller("hypercube,2", mn("hypercube,2", lines, installed), installed)
    assert " 0% dropped (12/12" in shown


def as_nobody(script, tun_mode):
    """With a /dev/net/tun of its own, so that the machine's keeps its permissions."""
    tun = f"mount -t tmpfs -o mode=755 none /dev/net; mknod -m {tun_mode} /dev/net/tun c 10 200"
    nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups env -i PATH=/usr/bin:/bin HOME=/"
    line = f"{tun}; cd /; {nobody} sh -ec {shlex.quote(script)}"
    return subprocess.run(["unshare", "--mount", "sh", "-ec", line], capture_output=True, text=True)


def test_an_ordinary_user_runs_labs_and_drills(installed):
    drill = as_nobody(f"{installed} drill hypercube,2 --json", "666")
    assert all(check["ok"] for check in json.loads(drill.stdout)["checks"]), drill.stderr
    ping = f"{installed} exec h0 -- ping -c1 10.0.3.1"
    lab = f"{installed} up hypercube,2; trap '{installed} down' EXIT; {ping}"
    assert " 0% packet loss" in as_nobody(lab, "666").stdout


def test_without_privilege_the_remedy_is_the_exact_command(installed):
    refused = as_nobody(f"{installed} info dcell,4,1; {installed} up dcell,4,1", "600")
    assert (refused.returncode, "servers" in refused.stdout) == (2, True)
    assert f"`sudo {installed} up dcell,4,1`" in refused.stderr


def test_one_user_cannot_reach_anothers_lab(installed, cellring_lab):
    lab = cellring_lab("hypercube,1")
    assert "no lab called" in as_nobody(f"{installed} fail h0 --lab {lab.name}", "666").stderr
    knock = (
        "import socket; s = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET); "
        f"s.connect('\\0cellring/0/{lab.name}'); print(s.recv(9))"
    )
    assert as_nobody(f"python3 -c {shlex.quote(knock)}", "666").stdout == "b''\n"  # hung up on
    assert cellring("status", "--lab", lab.name).stdout.count("none") == 1
