# SPDX-License-Identifier: GPL-2.0
"""iSER messages (RFC 7145, section 9) and the iSCSI PDUs in them (RFC 7143, section 11)."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

ISER_HEADER = struct.Struct(">B3xIQIQ")
BHS_SIZE = 48
HEADERS_SIZE = ISER_HEADER.size + BHS_SIZE
NO_TAG = 0xFFFFFFFF

ISER_CONTROL = 0x10
ISER_HELLO = 0x20
ISER_HELLO_REPLY = 0x30
ISER_VERSION = 10
WRITE_STAG_VALID = 0x08
READ_STAG_VALID = 0x04

FINAL = 0x80
CONTINUE = 0x40
READS = 0x40
WRITES = 0x20
SIMPLE = 1
ORDERED = 2
HEAD_OF_QUEUE = 3
OVERFLOW = 0x04
UNDERFLOW = 0x02

_HELLO = struct.Struct(">BBH24x")
_REQUEST = struct.Struct(">BB2sI8sIIII16s")


class Op(IntEnum):
    NOP_OUT = 0x00
    COMMAND = 0x01
    TMF = 0x02
    LOGIN = 0x03
    TEXT = 0x04
    DATA_OUT = 0x05
    LOGOUT = 0x06
    SNACK = 0x10
    NOP_IN = 0x20
    SCSI_RESPONSE = 0x21
    TMF_RESPONSE = 0x22
    LOGIN_RESPONSE = 0x23
    TEXT_RESPONSE = 0x24
    LOGOUT_RESPONSE = 0x26
    ASYNC = 0x32
    REJECT = 0x3F


class Stage(IntEnum):
    SECURITY = 0
    OPERATIONAL = 1
    FULL_FEATURE = 3


class Tmf(IntEnum):
    ABORT_TASK = 1
    ABORT_TASK_SET = 2
    CLEAR_ACA = 3
    CLEAR_TASK_SET = 4
    LUN_RESET = 5
    TARGET_WARM_RESET = 6
    TARGET_COLD_RESET = 7
    TASK_REASSIGN = 8


class TmfResult(IntEnum):
    COMPLETE = 0
    NO_TASK = 1
    NO_LUN = 2
    NO_REASSIGNMENT = 4
    NOT_SUPPORTED = 5
    REJECTED = 255


class RejectReason(IntEnum):
    PROTOCOL_ERROR = 4
    NOT_SUPPORTED = 5
    TOO_MANY_IMMEDIATE = 6


class ProtocolError(AssertionError):
    """The target broke a rule of the protocol."""


@dataclass(frozen=True)
class Stag:
    key: int
    address: int


@dataclass
class Request:
    """Any PDU from the initiator. Tag and sequence numbers left None are set when it is sent."""

    opcode: int
    flags: int = FINAL
    immediate: bool = False
    bytes_2_3: bytes = b""
    lun: bytes = b""
    itt: int | None = None
    # The expected length, target transfer tag, referenced task tag or CID.
    word_20: int = 0
    cmdsn: int | None = None
    exp_statsn: int | None = None
    bytes_32_47: bytes = b""
    ahs: bytes = b""
    data: bytes = b""
    write_stag: Stag | None = None
    read_stag: Stag | None = None
    # For PDUs that lie.
    iser_opcode: int = ISER_CONTROL
    claimed_ahs_length: int | None = None
    claimed_data_length: int | None = None

    def __bytes__(self) -> bytes:
        write, read = self.write_stag or Stag(0, 0), self.read_stag or Stag(0, 0)
        valid = WRITE_STAG_VALID * bool(self.write_stag) | READ_STAG_VALID * bool(self.read_stag)
        ahs_length = len(self.ahs) if self.claimed_ahs_length is None else self.claimed_ahs_length
        length = len(self.data) if self.claimed_data_length is None else self.claimed_data_length
        iser = ISER_HEADER.pack(
            self.iser_opcode | valid, write.key, write.address, read.key, read.address
        )
        bhs = _REQUEST.pack(
            self.opcode | self.immediate << 6,
            self.flags,
            self.bytes_2_3,
            ahs_length // 4 << 24 | length,
            self.lun,
            self.itt or 0,
            self.word_20,
            self.cmdsn or 0,
            self.exp_statsn or 0,
            self.bytes_32_47,
        )
        return iser + bhs + self.ahs + self.data


class Response:
    """Any control PDU from the target."""

    def __init__(self, message: bytes, invalidated_key: int) -> None:
        if message[: ISER_HEADER.size] != ISER_HEADER.pack(ISER_CONTROL, 0, 0, 0, 0):
            raise ProtocolError(f"bad iSER header in {message.hex()}")
        self.header = message[ISER_HEADER.size : HEADERS_SIZE]
        length = self._word(4)
        if len(message) - HEADERS_SIZE not in (length, len(padded(bytes(length)))):
            raise ProtocolError(f"{len(message)} bytes came with the header {self.header.hex()}")
        self.data = message[HEADERS_SIZE : HEADERS_SIZE + length]
        self.invalidated_key = invalidated_key
        self.opcode = Op(self.header[0])
        # `code` is the iSCSI response, or the reason for a Reject.
        self.flags, self.code, self.status = self.header[1:4]
        self.itt, self.ttt = self._word(16), self._word(20)
        self.statsn, self.exp_cmdsn, self.max_cmdsn = self._word(24), self._word(28), self._word(32)

    def __repr__(self) -> str:
        return f"<{self.opcode.name} {self.header.hex(' ', 4)} {self.data[:200]!r}>"

    def _word(self, offset: int) -> int:
        return int.from_bytes(self.header[offset : offset + 4])

    @property
    def answers(self) -> int:
        """The tag of the request that this answers or rejects."""
        return int.from_bytes(self.data[16:20]) if self.opcode == Op.REJECT else self.itt

    @property
    def good(self) -> bool:
        return (self.opcode, self.code, self.status) == (Op.SCSI_RESPONSE, 0, 0)

    @property
    def sense(self) -> tuple[int, int, int] | None:
        """Key, ASC and ASCQ, from fixed-format sense data."""
        if self.opcode != Op.SCSI_RESPONSE or not self.data:
            return None
        sense = self.data[2 : 2 + int.from_bytes(self.data[:2])]
        return sense[2] & 0xF, sense[12], sense[13]

    @property
    def residual(self) -> int:
        """Positive for an underflow, negative for an overflow."""
        return self._word(44) * (bool(self.flags & UNDERFLOW) - bool(self.flags & OVERFLOW))

    @property
    def login_status(self) -> int:
        return self._word(36) >> 16

    @property
    def tsih(self) -> int:
        return self._word(12) & 0xFFFF

    @property
    def keys(self) -> dict[str, str]:
        return decode_keys(self.data)


@dataclass(frozen=True)
class HelloReply:
    rejected: bool
    max_version: int
    version: int
    read_depth: int

    @classmethod
    def parse(cls, message: bytes) -> "HelloReply":
        flags, versions, read_depth = _HELLO.unpack(message)
        if message != _HELLO.pack(ISER_HELLO_REPLY | flags & 1, versions, read_depth):
            raise ProtocolError(f"reserved bits are set in the HelloReply {message.hex()}")
        return cls(bool(flags & 1), versions >> 4, versions & 0xF, read_depth)


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


def lun_field(lun: int) -> bytes:
    return lun.to_bytes(2)


def encode_keys(keys: Mapping[str, object]) -> bytes:
    """Keys whose value is None are left out."""
    return "".join(f"{k}={v}\0" for k, v in keys.items() if v is not None).encode()


def decode_keys(text: bytes) -> dict[str, str]:
    return dict(pair.split("=", 1) for pair in text.decode().split("\0") if pair)


def extended_cdb(cdb: bytes) -> bytes:
    """The AHS for what does not fit in the basic header."""
    rest = cdb[16:]
    return padded(struct.pack(">HBx", len(rest) + 1, 1) + rest) if rest else b""


def hello(read_depth: int, lowest: int = ISER_VERSION, highest: int = ISER_VERSION) -> bytes:
    return _HELLO.pack(ISER_HELLO, highest << 4 | lowest, read_depth)


def nop_out(data: bytes = b"", *, itt: int | None = None, ttt: int = NO_TAG) -> Request:
    return Request(Op.NOP_OUT, immediate=True, itt=itt, word_20=ttt, data=data)


def text(keys: Mapping[str, object], *, continues: Response | None = None) -> Request:
    itt, ttt = (continues.itt, continues.ttt) if continues else (None, NO_TAG)
    return Request(Op.TEXT, itt=itt, word_20=ttt, data=encode_keys(keys))


def logout(reason: int = 0, cid: int = 0) -> Request:
    return Request(Op.LOGOUT, FINAL | reason, immediate=True, word_20=cid << 16)


def tmf(
    function: int, *, lun: int = 0, task: Request | None = None, immediate: bool = True
) -> Request:
    request = Request(Op.TMF, FINAL | function, immediate, lun=lun_field(lun), word_20=NO_TAG)
    if task:
        request.lun, request.word_20 = task.lun, task.itt or 0
        request.bytes_32_47 = (task.cmdsn or 0).to_bytes(4)
    return request


def data_out(task: Request, offset: int, data: bytes, *, datasn: int, final: bool) -> Request:
    return Request(
        Op.DATA_OUT,
        FINAL * final,
        lun=task.lun,
        itt=task.itt,
        word_20=NO_TAG,
        cmdsn=0,
        bytes_32_47=struct.pack(">4xII", datasn, offset),
        data=data,
    )
