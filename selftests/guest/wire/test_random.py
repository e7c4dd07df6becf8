# SPDX-License-Identifier: GPL-2.0
"""Random PDUs, some of them damaged. --seed and --pdus choose the sequence and its length.

The target may answer, reject or close as it likes. It must keep its sequence numbers, answer a
ping for as long as it keeps the connection, leave another session's data alone, and free all.
"""

import random
from dataclasses import replace

from initiator import pdu, scsi
from initiator.agent import ClosedError
from initiator.pdu import HEADERS_SIZE, NO_TAG, Op, Tmf
from initiator.profile import FREEBSD, LIBISCSI, LINUX
from workloads import KIB

from .harness import case, fresh
from .states import PAST_THE_END

EDGES = [0, 1, 511, 512, 8192, 8193, 65536, 2**24 - 1, 2**31, 2**32 - 1]
CDB_OPCODE_OFFSET = pdu.ISER_HEADER.size + 32


class Script:
    """Makes up the PDUs of one session."""

    def __init__(self, dice, session):
        self.dice = dice
        self.session = session
        self.tasks = [session.number(session.command(scsi.TEST_UNIT_READY))]
        self.owed = list(self.tasks)

    def extent(self):
        lba = self.dice.choice([0, 7, 4096, 4096, PAST_THE_END])
        return lba, self.dice.choice([512, 4 * KIB, 8704, 24 * KIB, 96 * KIB])

    def read(self):
        return self.session.block_read(*self.extent(), lun=self.dice.choice([0, 0, 0, 5]))

    def write(self):
        lba, length = self.extent()
        immediate = self.dice.choice([None, None, 0, 100])
        command = self.session.block_write(lba, fresh(length), immediate=immediate)
        self.owed += self.session.data_outs(self.session.number(command))
        return command

    def inquiry(self):
        return self.session.reading(scsi.inquiry(self.dice.choice([0, 36, 4096])), 512)

    def ping(self):
        data = self.dice.randbytes(self.dice.choice([0, 5, 128]))
        return pdu.nop_out(data, itt=self.dice.choice([None, NO_TAG]))

    def text(self):
        return pdu.text({"SendTargets": self.dice.choice(["", "All", "iqn.x"])})

    def abort(self):
        return pdu.tmf(Tmf.ABORT_TASK, task=self.dice.choice(self.tasks[-4:]))

    def other_tmf(self):
        function = self.dice.choice([Tmf.LUN_RESET, *Tmf])
        return pdu.tmf(function, immediate=self.dice.random() < 0.5)

    def logout(self):
        return pdu.logout(self.dice.randrange(3), cid=self.dice.randrange(2))

    def proper_request(self):
        if self.owed and self.dice.random() < 0.7:
            return self.owed.pop(0)
        kinds = self.read, self.write, self.inquiry, self.ping, self.text, self.abort
        (kind,) = self.dice.choices([*kinds, self.other_tmf, self.logout], [8, 8, 2, 3, 2, 4, 2, 1])
        request = self.session.number(kind())
        if request.opcode == Op.COMMAND:
            self.tasks.append(request)
        return request

    def damage(self, request):
        dice = self.dice
        field, value = dice.choice(
            [
                ("opcode", dice.choice([*range(8), dice.randrange(64)])),
                ("flags", dice.randrange(256)),
                ("immediate", not request.immediate),
                ("itt", dice.choice([NO_TAG, dice.choice(self.tasks).itt])),
                ("word_20", dice.choice(EDGES)),
                ("cmdsn", (request.cmdsn + dice.choice([-1, 1, 2, 100])) % 2**32),
                ("exp_statsn", dice.getrandbits(32)),
                ("ahs", pdu.extended_cdb(bytes(dice.choice([17, 32, 260])))),
                ("data", dice.randbytes(dice.choice([0, 1, 512, 8192]))),
                ("claimed_data_length", dice.choice(EDGES) % 2**24),
                ("read_stag", request.write_stag),
                ("write_stag", request.read_stag),
            ]
        )
        message = bytearray(bytes(replace(request, **{field: value})))
        # Other CDBs would test LIO's SCSI emulation, and not the transport.
        if dice.random() < 0.3 and (at := dice.randrange(HEADERS_SIZE)) != CDB_OPCODE_OFFSET:
            message[at] ^= 1 << dice.randrange(8)
        return bytes(message)

    def message(self, damage_rate):
        request = self.proper_request()
        return self.damage(request) if self.dice.random() < damage_rate else bytes(request)


def run_session(wire, dice, length):
    """Its PDUs depend on the dice alone, though the target may close before all are sent."""
    wire.target.set_params(InitialR2T=dice.choice(["Yes", "No", "No"]))
    session = wire.login(
        replace(dice.choice([LINUX, LIBISCSI, FREEBSD]), receive_size=8192),
        TaggedBufferForSolicitedDataOnly=dice.choice([None, "No"]),
    )
    script = Script(dice, session)
    damage_rate = dice.choice([0, 0.05, 0.2])
    sent = 0
    while sent < length and not session.connection.closed:
        for message in [script.message(damage_rate) for _ in range(dice.randint(1, 8))]:
            session.connection.send(message)
            sent += 1
        try:
            # Its tag is far from any that damage is likely to give another PDU.
            session.ask(pdu.nop_out(itt=0x5A5A0000 + sent))
        except ClosedError:
            break
    session.connection.destroy()
    return sent


def test_random_pdus(request, wire, target, backstores, bystander):
    seed, remaining = request.config.getoption("seed"), request.config.getoption("pdus")
    target.add_lun(backstores.iblock(backstores.delayed(backstores.brd(), milliseconds=5)))
    wire.add_acl(depth=16)
    number = 0
    while remaining > 0:
        with case(f"--seed {seed}, session {number}"), bystander.working():
            remaining -= run_session(wire, random.Random(f"{seed}/{number}"), 60)
        number += 1
    wire.wait_for_connections(1)
    session = wire.login()
    session.clear_unit_attentions()
    wire.assert_serves(session)
