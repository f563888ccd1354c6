"""A controller's restart after it has missed a cut, in whichever cellring is first on the path.

This runs on earlier releases too, so it uses only names that all of them make public.
"""

import json
import random
import re
import sys
import time

import cellring

RESTARTS = 3


def switched_at(lab: cellring.Lab) -> float:
    """When the last server's bridge moved to the present plan, by the age of its stamping flow."""
    bridge = lab.fabric.bridge(lab.fabric.servers - 1)
    dump = lab.run(bridge, "ovs-ofctl", "-O", "OpenFlow13", "dump-flows", bridge, "in_port=1")
    (age,) = re.findall(r"duration=([0-9.]+)s", dump.stdout)
    return time.monotonic() - float(age)


def main() -> None:
    samples: dict[str, list[float]] = {"repaired": [], "converged": []}
    with cellring.Lab(sys.argv[1], datapath="user") as lab:
        for cable in random.Random(3).sample(lab.fabric.cables, RESTARTS):
            lab.fail("controller")
            lab.fail(lab.fabric.cable_name(cable))
            time.sleep(1)
            restarted_at = lab.restore("controller")
            lab.wait_converged()
            samples["converged"].append(time.monotonic() - restarted_at)
            samples["repaired"].append(switched_at(lab) - restarted_at)
    print(json.dumps(samples))


if __name__ == "__main__":
    main()
