# SPDX-License-Identifier: GPL-2.0
"""The limits of real drivers, and the faults of real adapters, on the strict adapter."""

import pytest

from initiator import pdu
from tools.lab import strict
from tools.lab.configfs import writes
from wire.harness import Bystander, fresh, logged
from workloads import KIB, MIB

from .small_adapters import fill_the_window, wire_on

pytestmark = pytest.mark.guest(strict=True)

LIMITS = """
    max_send_sge max_recv_sge max_sge_rd max_sgl_rd max_qp_wr
    max_mr_pages max_read_depth max_segment
""".split()
GIB, ANY = 1 << 30, 2**32 - 1

# Read from the drivers of Linux 6.12 and 7.3. Where the firmware decides, a usual value stands in.
# rxe and siw lower what they cannot do: siw has only 6 entries, and rxe 32.
DRIVERS = {
    "mlx5": ("rxe", 30, 32, 30, 3, 8192, 65536, 16, 2 * GIB),
    "mlx4": ("rxe", 32, 32, 30, 0, 16351, 511, 16, GIB),
    "bnxt_re": ("rxe", 6, 6, 6, 0, 4351, 512, 126, ANY),
    "irdma_e810_roce": ("rxe", 13, 13, 13, 0, 4063, 262144, 255, ANY),
    "irdma_e810_iwarp": ("siw", 13, 13, 13, 0, 4063, 262144, 255, ANY),
    "irdma_x722": ("siw", 3, 3, 1, 0, 895, 262144, 127, ANY),
    "irdma_gen3": ("rxe", 14, 14, 14, 0, 4063, 262144, 64, ANY),
    "cxgb4": ("siw", 17, 4, 1, 0, 8190, 128, 32, ANY),
    "cxgb4_without_dsgl": ("siw", 17, 4, 1, 0, 8190, 32, 32, ANY),
    "qedr_roce": ("rxe", 4, 4, 4, 0, 8192, 16384, 32, ANY),
    "qedr_iwarp": ("siw", 4, 4, 4, 0, 8192, 16384, 32, ANY),
    "hns": ("rxe", 16, 16, 16, 0, 8192, 512, 128, 2 * GIB),
    "erdma": ("siw", 6, 1, 1, 0, 8192, 512, 128, ANY),
    "ionic": ("rxe", 8, 8, 8, 0, 65535, 512, 16, 64 * KIB),
    "hfi1": ("rxe", 96, 96, 96, 0, 16383, 1 << 20, 255, ANY),
}


def change(guest, **parameters):
    guest.run(writes(strict.PARAMETERS, parameters))


@pytest.mark.parametrize("driver", DRIVERS)
def test_data_within_a_drivers_limits(guest, backstores, driver):
    kind, *limits = DRIVERS[driver]
    wire = wire_on(guest, backstores, kind, **dict(zip(LIMITS, limits, strict=True)))
    fill_the_window(wire.login())

    wire.target.set_params(InitialR2T="No", FirstBurstLength=512 * KIB)
    wire.target.set_attribs(default_cmdsn_depth=4)
    session = wire.login(name="iqn.2027-01.test.lab:long", TargetRecvDataSegmentLength=256 * KIB)
    for size in 60 * KIB, 256 * KIB, 2 * MIB + 512:
        data = fresh(size)
        session.write(0, data)
        assert session.reads_back(0, data)
    assert not logged(guest)


def test_an_adapter_that_will_not_flush(guest, backstores):
    """Its completions go on coming while the connection is torn down."""
    wire = wire_on(guest, backstores, max_sgl_rd=1)
    bystander = Bystander(wire, backstores)
    change(guest, refuse_flush=1)
    for delay_ms in 1, 3, 10, 30:
        session = wire.login()
        change(guest, send_delay_us=1000 * delay_ms)
        for n in range(16):
            session.start(session.block_write(256 * n, fresh(128 * KIB)))
            session.start(session.block_read(256 * n, 128 * KIB))
        session.connection.send(b"no iSER header")
        wire.wait_for_connections(1)
        session.connection.destroy()
    change(guest, refuse_flush=0)
    wire.assert_serves(bystander.session)


def test_a_nearly_full_bounce_buffer_makes_pieces_smaller(guest, backstores):
    wire = wire_on(guest, backstores)
    session = wire.login()
    change(guest, bounce_room=16 * KIB)
    wire.assert_serves(session)
    assert not logged(guest)


def test_a_full_bounce_buffer_is_waited_out_for_a_while(guest, backstores):
    wire = wire_on(guest, backstores)
    session, data = wire.login(), fresh(72 * KIB)
    session.write(0, data)
    read = session.block_read(0, len(data))
    for request in pdu.nop_out(b"echo"), read:
        change(guest, bounce_room=0)
        session.send(request)
        wire.idle(1)
        assert not session.answered(request)
        change(guest, bounce_room=-1)
        session.reply(request)
    assert read.region.holds(data)

    change(guest, bounce_room=0)
    session.start(session.block_read(0, 4 * KIB))
    # The CM cannot map its message either, so the peer is not told.
    wire.wait_for_connections(0)
    assert "cannot map data for the adapter" in wire.complaints(session)[0]


@pytest.mark.parametrize(
    ("kind", "max_sgl_rd", "domains"), [("rxe", 0, 1), ("rxe", 3, 5), ("siw", 0, 5)]
)
def test_a_protection_domain_is_shared_only_if_it_has_no_keys(
    guest, backstores, kind, max_sgl_rd, domains
):
    wire = wire_on(guest, backstores, kind, max_sgl_rd=max_sgl_rd, max_pd=domains)
    for session in [wire.login() for _ in range(5)]:
        wire.assert_serves(session)
    assert guest.run("rdma resource show pd").count("ib_isert") == domains


def test_no_mapping_would_bounce_for_its_length(guest, backstores):
    wire = wire_on(guest, backstores)
    change(guest, unaligned_mappings=0)
    wire.assert_serves(wire.login())
    assert guest.run(f"cat {strict.PARAMETERS}/unaligned_mappings") == "0"
