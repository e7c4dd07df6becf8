# SPDX-License-Identifier: GPL-2.0
"""How real initiators differ on the wire. Derive others with dataclasses.replace()."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

NO_ZERO_BASED_ADDRESSES = 0x80
NO_REMOTE_INVALIDATION = 0x40

COMMON_KEYS: Mapping[str, object] = {
    "HeaderDigest": "None",
    "DataDigest": "None",
    "DefaultTime2Wait": 2,
    "DefaultTime2Retain": 0,
    "IFMarker": "No",
    "OFMarker": "No",
    "ErrorRecoveryLevel": 0,
}
DISCOVERY_KEYS = {**COMMON_KEYS, "MaxRecvDataSegmentLength": 8192}
NORMAL_KEYS = {
    **COMMON_KEYS,
    "InitialR2T": "No",
    "ImmediateData": "Yes",
    "MaxBurstLength": 16776192,
    "FirstBurstLength": 262144,
    "MaxOutstandingR2T": 1,
    "MaxConnections": 1,
    "DataPDUInOrder": "Yes",
    "DataSequenceInOrder": "Yes",
    "InitiatorRecvDataSegmentLength": 262144,
    "TargetRecvDataSegmentLength": 8192,
    "RDMAExtensions": "Yes",
}


@dataclass(frozen=True)
class Profile:
    private_data: bytes = bytes([NO_ZERO_BASED_ADDRESSES | NO_REMOTE_INVALIDATION, 0, 0, 0])
    read_depth: int = 128
    initiator_depth: int = 1
    # 7 has the target wait for ever for a receive buffer.
    rnr_retry: int = 6
    queue_size: int = 256
    # Real initiators have room for 128 bytes of data, whatever they declare.
    receive_size: int = 128
    receives: int = 128
    reposts: bool = True
    posts_receives_late: bool = False
    sends_immediate_data: bool = True
    always_sends_write_stag: bool = False
    uses_memory_windows: bool = False
    keys: Mapping[str, object] = field(default_factory=dict)


# ib_iser with always_register=N, since few devices let a process own a key that can be invalidated.
LINUX = Profile()
LIBISCSI = Profile(
    read_depth=4,
    initiator_depth=0,
    posts_receives_late=True,
    always_sends_write_stag=True,
    keys={"InitiatorRecvDataSegmentLength": 8192, "MaxRecvDataSegmentLength": 8192},
)
FREEBSD = Profile(
    receives=64,
    posts_receives_late=True,
    sends_immediate_data=False,
    always_sends_write_stag=True,
    keys={
        "InitialR2T": "Yes",
        "InitiatorRecvDataSegmentLength": 131072,
        "TargetRecvDataSegmentLength": 131072,
    },
)
# Linux before 3.10.
NO_PRIVATE_DATA = replace(LINUX, private_data=b"")
