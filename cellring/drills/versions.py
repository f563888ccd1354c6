"""The versions of the software that a drill ran on."""

import platform
import subprocess
from importlib.metadata import PackageNotFoundError, version

from cellring.lab import machine
from cellring.lab.options import LabOptions

UNKNOWN = "unknown"  # never a reason to lose a drill's result


def software_versions(options: LabOptions) -> dict[str, str]:
    packages = ["cellring", "mininet"]
    if options.is_ours or options.app:
        packages.append(options.framework or "os-ken")
    return {
        **{package: _package_version(package) for package in packages},
        "openvswitch": _open_vswitch_version(),
        "python": platform.python_version(),
        "linux": platform.release(),
    }


def _package_version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return UNKNOWN


def _open_vswitch_version() -> str:
    try:
        said = subprocess.check_output(
            ["ovs-vswitchd", "--version"],
            text=True,
            env=machine.environment(),
            timeout=30,
            start_new_session=True,  # away from the terminal's Ctrl-C
        )
    except (OSError, subprocess.SubprocessError):
        return UNKNOWN
    return said.splitlines()[0].split()[-1]
