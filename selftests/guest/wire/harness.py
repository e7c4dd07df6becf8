# SPDX-License-Identifier: GPL-2.0
"""The scripted initiator joined to a target, and the checks that many tests share."""

import contextlib
import itertools
import re
from dataclasses import replace

import pytest

from initiator import scsi
from initiator.agent import Agent, Pattern
from initiator.profile import LINUX
from initiator.session import RefusedError, Session
from tools.lab import Target
from tools.lab.configfs import writes
from workloads import KIB, suspended

NAME = "iqn.2027-01.test.lab:script"
OTHER_NAME = "iqn.2027-01.test.lab:other"
CHAP = ("script", "a-secret-of-some-length")
CONNECTIONS = "/sys/kernel/isert/connections"
# The age in seconds from which a write of a session that seems alive must give way.
OVERDUE = 2.1

_seeds = itertools.count(1)


def fresh(length):
    """Data that no test has written before."""
    return Pattern(next(_seeds), length)


@contextlib.contextmanager
def case(name):
    """Say which of a test's cases failed. Cases share a test to share its set-up."""
    try:
        yield
    except BaseException as error:
        error.add_note(f"in the case {getattr(name, '__name__', name)}")
        raise


def logged(guest):
    """The module's own lines in the kernel's log."""
    return re.findall("ib_isert: (?!loading out-of-tree|module verif)(.*)", guest.dmesg())


def refusal(session, chap=None):
    """Log in, and return the status with which the target refuses and then closes."""
    with pytest.raises(RefusedError) as refused:
        session.login(chap)
    session.connection.wait_closed()
    return refused.value.status


class Wire:
    def __init__(self, target):
        self.target = target
        self.guest = target.guest
        self.address = (target.fabric.address, target.port)
        self.agent = Agent(self.guest)

    def connect(self, profile=LINUX, *, name=NAME, discovery=False, **keys):
        """Keyword arguments are iSCSI keys to offer; None leaves a key out."""
        profile = replace(profile, keys={**profile.keys, **keys})
        return Session(
            self.agent, self.address, profile, name, "" if discovery else self.target.iqn
        )

    def login(self, profile=LINUX, **arguments):
        return self.connect(profile, **arguments).login()

    def ready(self, **arguments):
        """Log in, and take the unit attention that each LUN but the last has for a new ACL."""
        session = self.login(**arguments)
        for lun in range(len(self.target.luns)):
            session.clear_unit_attentions(lun)
        return session

    def successor(self, session):
        """A new connection from the same initiator port."""
        new = self.connect(name=session.identity["InitiatorName"])
        new.isid = session.isid
        return new

    def add_acl(self, name=NAME, depth=64, **attributes):
        acl = self.target.add_acl(name)
        self.guest.run(f"echo {depth} >{acl}/cmdsn_depth\n{writes(f'{acl}/attrib', attributes)}")
        return acl

    def require_chap(self):
        self.target.add_acl(NAME, userid=CHAP[0], password=CHAP[1])
        self.target.set_attribs(authentication=1)

    def idle(self, seconds):
        """Handle events for a time, to show that something does not happen."""
        with contextlib.suppress(TimeoutError):
            self.agent.wait(lambda: False, "nothing", seconds)

    def wait_for_connections(self, count, timeout=30):
        """Wait until the target has freed all connections but so many."""
        if self.guest.options.module == "ours":
            counter = f"busybox ls {CONNECTIONS} | busybox wc -l"
        else:
            counter = "rdma resource show qp | grep -c -v -e ib_core -e verbs-agent"
        self.guest.wait_until(f'[ "$({counter})" = {count} ]', timeout)

    def wait_for_ended(self, count):
        """Wait until so many connections have ended, and wait for a backend."""
        self.guest.wait_until(f"[ $(grep -lsx closed {CONNECTIONS}/*/state | wc -l) = {count} ]")

    def attribute(self, session, name):
        """A number from the connection's directory in sysfs."""
        peer = f"{self.address[0]}:{session.connection.local_port}"
        path = self.guest.run(f"grep -lx {peer} {CONNECTIONS}/*/peer_address")
        return int(self.guest.run(f"cat {path.replace('peer_address', name)}"))

    def complaints(self, session):
        """The module's log lines about a connection, once there is one."""
        peer = f"ib_isert: .*peer {self.address[0]}:{session.connection.local_port}[ :]"
        return self.guest.run(f"await 5 'busybox dmesg | grep \"{peer}\"'").splitlines()

    def assert_serves(self, session, lun=0):
        """Data goes in the command, by RDMA Read and by RDMA Write."""
        data = fresh(72 * KIB)
        session.write(0, data, lun)
        assert session.reads_back(0, data, lun)

    def assert_at_rest(self):
        """No connection has a command, buffer or credit in use. The stock module does not say."""
        if self.guest.options.module == "ours":
            files = "*/commands_active */recv_buffers_used */send_queue_used"
            self.guest.wait_until(f"cd {CONNECTIONS}; grep -vx 0 {files}; [ $? = 1 ]")

    def assert_whole(self, session, gate, depth):
        """The session still brings its full depth to the backend, and is heard while it does."""
        session.clear_unit_attentions()
        session.ping()
        assert session.window == depth
        sink = session.buffer(scsi.BLOCK)
        with gate.shut() as reached:
            reads = [session.start(session.reading(scsi.read(0, 1), sink)) for _ in range(depth)]
            session.ping()
            reached(depth)
        for read in reads:
            session.finish(read)
        assert not session.unclaimed
        self.assert_at_rest()


class Gate:
    def __init__(self, target, backstores, **attributes):
        self.guest = target.guest
        self.backstore = backstores.iblock(backstores.delayed(backstores.brd()), **attributes)
        target.add_lun(self.backstore)

    def shut(self):
        return suspended(self.guest, self.backstore)


class Freezer:
    """A LUN on a file. While its file system is frozen, a write sleeps in whoever submits it."""

    def __init__(self, target, backstores, **attributes):
        self.guest = target.guest
        self.directory = backstores.file_system(backstores.brd())
        self.backstore = backstores.fileio(16, file=f"{self.directory}/file", **attributes)
        self.lun = target.add_lun(self.backstore)

    @contextlib.contextmanager
    def frozen(self):
        """Yields a function that waits until so many writes sleep there, and counts them."""
        count = "$(grep -ls percpu_rwsem_wait /proc/[0-9]*/wchan | wc -l)"

        def asleep(least):
            self.guest.wait_until(f"[ {count} -ge {least} ]")
            return int(self.guest.run(f"echo {count}"))

        self.guest.run(f"fsfreeze --freeze {self.directory}")
        yield asleep
        self.guest.run(f"fsfreeze --unfreeze {self.directory}")


class Overtaker:
    """A LUN whose backend lets new writes pass the ones that it holds."""

    def __init__(self, target, backstores):
        self.guest = target.guest
        disk = backstores.null_blk(memory_backed=1, discard=1, max_sectors=1024)
        self.device, self._gate = backstores.overtaking(disk)
        thin = {"emulate_tpu": 1, "max_unmap_block_desc_count": 8}
        self.backstore = backstores.iblock(self.device, **thin)
        self.lun = target.add_lun(self.backstore)
        self._in_flight = f"/sys/dev/block/$(stat -L -c %Hr:%Lr {self.device})/inflight"

    @contextlib.contextmanager
    def holding(self):
        """Yields a function that waits until a write is held, and then lets later ones pass."""

        def let_others_pass():
            self.guest.wait_until(f"read _ writes <{self._in_flight}; [ $writes -gt 0 ]")
            self.guest.run(f"dmsetup message {self.device} 0 switch_group 2")

        self.guest.run(f"dmsetup message {self.device} 0 switch_group 1")
        self.guest.run(f"dmsetup suspend {self._gate}")
        yield let_others_pass
        self.guest.run(f"dmsetup resume {self._gate}")


class Bystander:
    def __init__(self, wire, backstores):
        target = Target(wire.target.fabric, f"{wire.target.iqn}-2").up()
        target.add_lun(backstores.ramdisk(mib=1))
        self.session = Session(wire.agent, wire.address, LINUX, OTHER_NAME, target.iqn).login()

    @contextlib.contextmanager
    def working(self):
        """Keep writes flowing into the block, and verify them after it, on the same connection."""
        session, size = self.session, 32 * KIB
        data = fresh(4 * size)
        commands = [
            session.block_write(at // scsi.BLOCK, data[at : at + size], immediate=0)
            for at in range(0, len(data), size)
        ]
        session.relay(commands, 1)
        yield
        for command in commands:
            session.finish(command)
        assert session.reads_back(0, data)
