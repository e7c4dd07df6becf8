# SPDX-License-Identifier: GPL-2.0
"""isertctl under ASan and UBSan, and a made-up system for it to read."""

import json
import os
import re
import subprocess

import pytest

from tools.lab import host, isertctl

SANITIZED = "CFLAGS=-O1 -g -Werror -fsanitize=address,undefined -fno-sanitize-recover=all"
TARGET = "iqn.2027-01.test.lab:target"


class System:
    """Its RDMA ports lie under lo, the one interface that every host has."""

    def __init__(self, root, program):
        self.root = root
        self.command = [str(program), "--sysroot", str(root)]
        self.group = f"sys/kernel/config/target/iscsi/{TARGET}/tpgt_1"
        for name in "module/ib_isert", "kernel/isert/portals", "kernel/isert/connections":
            self.write(f"sys/{name}")

    def write(self, directory, **files):
        """Each file changes in one step, as in sysfs."""
        (self.root / directory).mkdir(parents=True, exist_ok=True)
        for name, value in files.items():
            new = self.root / "new"
            new.write_bytes((value if isinstance(value, bytes) else str(value).encode()) + b"\n")
            new.rename(self.root / directory / name)

    def remove(self, path):
        host.run("rm", "-r", self.root / path)

    def port(self, device="rxe0", netdev="lo", state="4: ACTIVE", description="rxe"):
        self.write(f"sys/class/infiniband/{device}", node_desc=description)
        self.write(f"sys/class/infiniband/{device}/ports/1", link_layer="Ethernet", state=state)
        self.write(f"sys/class/infiniband/{device}/ports/1/gid_attrs/ndevs", **{"0": netdev})
        self.write("sys/class/net/lo", mtu=9000)

    def portal(self, name="127.0.0.1:3260", iser=1, reason=""):
        self.write(self.group, enable=1)
        self.write(f"{self.group}/attrib", generate_node_acls=1)
        self.write(f"{self.group}/lun/lun_0")
        self.write(f"{self.group}/np/{name}", iser=iser)
        if iser:
            state = "waiting" if reason else "listening"
            files = {"address": name, "state": state, "reason": reason, "pending_logins": 0}
            self.write(f"sys/kernel/isert/portals/{name}", **files)

    def connection(self, number, **files):
        abi = (host.CHECKOUT / "Documentation/ABI/sysfs-kernel-isert").read_text()
        usual = dict.fromkeys(re.findall(r"connections/<id>/(\w+)", abi), 0) | {
            "state": "full-feature",
            "peer_address": f"198.18.0.2:{40000 + number}",
            "device": "rxe0",
            "initiator_name": f"iqn.2027-01.test.lab:host{number}",
            "target_name": TARGET,
            "queue_depth": 64,
            "window": 64,
        }
        self.write("new-connection", **usual | files)
        (self.root / "new-connection").rename(self.root / f"sys/kernel/isert/connections/{number}")

    def lun(self, number, connection, **files):
        """A histogram may be given as {bucket: count}, each of which took half its bound."""
        names = (
            "lun commands_active commands_stalled oldest_us read_bytes write_bytes aborts resets"
        )
        usual = dict.fromkeys(names.split(), 0) | {"backstore": f"iblock/disk{number}"}
        for kind in "read", "write", "other":
            stages = "failures", "total", "waiting", "backend", "fabric"
            usual |= {f"{kind}_{stage}": 0 for stage in stages}
        for name, counts in files.items():
            if isinstance(counts, dict):
                total = sum(count * 512 << bucket for bucket, count in counts.items())
                buckets = [counts.get(bucket, 0) for bucket in range(max(counts) + 1)]
                files[name] = " ".join(map(str, [total, *buckets]))
        self.write(f"sys/kernel/isert/luns/{number}", **usual | files, connection=connection)

    def run(self, *arguments, status=0):
        done = subprocess.run([*self.command, *arguments], capture_output=True, check=False)
        assert done.returncode == status, done.stderr
        assert bool(done.stderr) == (status == 3), done.stderr
        return (done.stdout + done.stderr).decode("ascii")

    def json(self, *arguments, status=0):
        return json.loads(self.run("--json", *arguments, status=status))


@pytest.fixture(scope="session")
def program():
    # Their usual status, 1, would pass for a warning.
    os.environ["ASAN_OPTIONS"] = os.environ["UBSAN_OPTIONS"] = "exitcode=99"
    return isertctl.build("isertctl-sanitized", SANITIZED)


@pytest.fixture
def system(tmp_path, program):
    """A system with nothing wrong, and no connection."""
    system = System(tmp_path / "root", program)
    system.port()
    system.portal()
    return system
