# SPDX-License-Identifier: GPL-2.0
"""Login and SCSI commands, as a well-behaved initiator issues them."""

import hashlib
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from . import pdu, scsi
from .agent import REMOTE_READ, REMOTE_WRITE, Agent, Data, Region
from .link import Link
from .pdu import FINAL, HEADERS_SIZE, Op, ProtocolError, Request, Response, Stag, Stage
from .profile import DISCOVERY_KEYS, NO_REMOTE_INVALIDATION, NORMAL_KEYS, Profile

LOGIN_DATA_SIZE = 8192
TARGET_DECLARATIONS = ("TargetAlias", "TargetPortalGroupTag")

_isids = itertools.count(0x00023D000001)


class RefusedError(Exception):
    """A Login Response carried a status other than success."""

    def __init__(self, status: int) -> None:
        super().__init__(f"login status {status:#06x}")
        self.status = status


@dataclass
class Command(Request):
    region: Region | None = None
    payload: Data = b""


class Session(Link):
    """A session of one connection. Without a target's name it is a discovery session."""

    def __init__(
        self, agent: Agent, address: tuple[str, int], profile: Profile, name: str, target: str = ""
    ) -> None:
        super().__init__(agent.connect(address, profile))
        self.profile = profile
        self.may_invalidate = any(not b & NO_REMOTE_INVALIDATION for b in profile.private_data[:1])
        self.isid = next(_isids)
        self.tsih = self.cid = 0
        self.identity = {
            "InitiatorName": name,
            "SessionType": "Normal" if target else "Discovery",
            "TargetName": target or None,
        }
        self.offered = {**(NORMAL_KEYS if target else DISCOVERY_KEYS), **profile.keys}
        self.agreed: dict[str, str] = {}
        self._posts_receives_early = not profile.posts_receives_late

    def login_request(self, keys: Mapping[str, object], stage: int, then: int = 0) -> Request:
        return Request(
            Op.LOGIN,
            FINAL * bool(then) | stage << 2 | then,
            immediate=True,
            lun=self.isid.to_bytes(6) + self.tsih.to_bytes(2),
            itt=0,
            word_20=self.cid << 16,
            data=pdu.encode_keys(keys),
        )

    def login_requests(self, chap: tuple[str, str] | None = None) -> Iterator[Request]:
        """Each request must be answered before the next is taken."""
        if not chap:
            yield self.login_request(
                {**self.identity, **self.offered}, Stage.OPERATIONAL, Stage.FULL_FEATURE
            )
            return
        yield self.login_request({**self.identity, "AuthMethod": "CHAP"}, Stage.SECURITY)
        yield self.login_request({"CHAP_A": 5}, Stage.SECURITY)
        user, secret = chap
        challenge = bytes.fromhex(self.agreed["CHAP_C"].removeprefix("0x"))
        digest = hashlib.md5(bytes([int(self.agreed["CHAP_I"])]) + secret.encode() + challenge)
        proof = {"CHAP_N": user, "CHAP_R": "0x" + digest.hexdigest()}
        yield self.login_request(proof, Stage.SECURITY, Stage.OPERATIONAL)
        yield self.login_request(self.offered, Stage.OPERATIONAL, Stage.FULL_FEATURE)

    def send_login(self, request: Request) -> Request:
        self.connection.wait_established()
        self.connection.post_receives(1, HEADERS_SIZE + LOGIN_DATA_SIZE, repost=False)
        if request.flags & 3 == Stage.FULL_FEATURE and self._posts_receives_early:
            self._posts_receives_early = False
            self.post_receives()
        return self.send(request)

    def login_reply(self, request: Request) -> Response:
        response = self.reply(request)
        if response.login_status:
            raise RefusedError(response.login_status)
        self.agreed |= response.keys
        if response.flags & FINAL and response.flags & 3 == Stage.FULL_FEATURE:
            self.tsih = response.tsih
            self.data_limit = int(self.agreed.get("InitiatorRecvDataSegmentLength", 8192))
        return response

    def login(self, chap: tuple[str, str] | None = None) -> "Session":
        for request in self.login_requests(chap):
            response = self.login_reply(self.send_login(request))
        while not self.tsih:
            response = self.login_reply(self.send_login(self._answer_proposals(response)))
        if self.profile.posts_receives_late:
            self.post_receives()
        return self

    def _answer_proposals(self, response: Response) -> Request:
        """Accept the numbers that the target proposes, and know no other key."""
        answers = {
            key: value if value.isdigit() else "NotUnderstood"
            for key, value in response.keys.items()
            if self.offered.get(key) is None and key not in TARGET_DECLARATIONS
        }
        return self.login_request(answers, Stage.OPERATIONAL, Stage.FULL_FEATURE)

    def post_receives(self, count: int | None = None) -> None:
        size = self.profile.receive_size if self.identity["TargetName"] else LOGIN_DATA_SIZE
        count = self.profile.receives if count is None else count
        if count:
            self.connection.post_receives(count, HEADERS_SIZE + size, repost=self.profile.reposts)

    def logout(self) -> None:
        response = self.ask(pdu.logout())
        if (response.opcode, response.code) != (Op.LOGOUT_RESPONSE, 0):
            raise ProtocolError(f"Logout was answered by {response}")
        self.connection.destroy()

    def buffer(self, length: int, access: int = REMOTE_READ | REMOTE_WRITE) -> Region:
        return self.connection.register(length, access, window=self.profile.uses_memory_windows)

    def command(self, cdb: bytes, lun: int = 0) -> Command:
        return Command(
            Op.COMMAND,
            FINAL | pdu.SIMPLE,
            lun=pdu.lun_field(lun),
            bytes_32_47=cdb[:16],
            ahs=pdu.extended_cdb(cdb),
        )

    def reading(self, cdb: bytes, into: int | Region, lun: int = 0) -> Command:
        command = self.command(cdb, lun)
        region = self.buffer(into, REMOTE_WRITE) if isinstance(into, int) else into
        command.flags |= pdu.READS
        command.region, command.word_20 = region, region.length
        command.read_stag = Stag(region.key, region.address)
        return command

    def writing(
        self, cdb: bytes, payload: Data, lun: int = 0, *, immediate: int | None = None
    ) -> Command:
        """`immediate` lowers the immediate data from the most that the session allows."""
        unsolicited = min(len(payload), int(self.agreed["FirstBurstLength"]))
        if immediate is None:
            allowed = self.profile.sends_immediate_data and self.is_set("ImmediateData")
            immediate = min(unsolicited, self.segment_length) * allowed
        if self.is_set("InitialR2T"):
            unsolicited = immediate
        command = self.command(cdb, lun)
        command.flags = pdu.WRITES | pdu.SIMPLE | FINAL * (unsolicited == immediate)
        command.payload, command.word_20 = payload, len(payload)
        command.data = bytes(payload[:immediate])
        if unsolicited < len(payload) or self.profile.always_sends_write_stag:
            region = command.region = self.buffer(len(payload), REMOTE_READ)
            region.store(payload)
            whole = self.offered.get("TaggedBufferForSolicitedDataOnly") == "No"
            command.write_stag = Stag(region.key, region.address + (0 if whole else unsolicited))
        return command

    def is_set(self, key: str) -> bool:
        """An offer that decides the result needs no answer."""
        return self.agreed.get(key, self.offered[key]) == "Yes"

    @property
    def segment_length(self) -> int:
        return int(self.agreed.get("TargetRecvDataSegmentLength", 8192))

    def data_outs(self, command: Command, size: int | None = None) -> list[Request]:
        """The unsolicited data that a command promises, once it has its tag."""
        if command.flags & FINAL:
            return []
        size = size or self.segment_length
        burst = command.payload[: int(self.agreed["FirstBurstLength"])]
        return [
            pdu.data_out(
                command, at, bytes(burst[at : at + size]), datasn=n, final=at + size >= len(burst)
            )
            for n, at in enumerate(range(len(command.data), len(burst), size))
        ]

    def start(self, command: Command, data_out_size: int | None = None) -> Command:
        self.send(command)
        for request in self.data_outs(command, data_out_size):
            self.send(request)
        return command

    def run(self, command: Command) -> Response:
        return self.reply(self.start(command))

    def finish(self, command: Command) -> Response:
        """Wait for GOOD status."""
        response = self.reply(command)
        if not response.good or response.residual:
            raise ProtocolError(f"CDB {command.bytes_32_47.hex()} ended in {response}")
        return response

    def block_read(self, lba: int, length: int, lun: int = 0) -> Command:
        return self.reading(scsi.read(lba, length // scsi.BLOCK), length, lun)

    def block_write(
        self, lba: int, data: Data, lun: int = 0, *, immediate: int | None = None
    ) -> Command:
        cdb = scsi.write(lba, len(data) // scsi.BLOCK)
        return self.writing(cdb, data, lun, immediate=immediate)

    def write(self, lba: int, data: Data, lun: int = 0) -> None:
        self.finish(self.start(self.block_write(lba, data, lun)))

    def reads_back(self, lba: int, data: Data, lun: int = 0) -> bool:
        command = self.start(self.block_read(lba, len(data), lun))
        self.finish(command)
        assert command.region
        return command.region.holds(data)

    def clear_unit_attentions(self, lun: int = 0) -> None:
        while sense := self.run(self.command(scsi.TEST_UNIT_READY, lun)).sense:
            if sense[0] != scsi.UNIT_ATTENTION:
                raise ProtocolError(f"LUN {lun} is not ready: {sense}")
