# SPDX-License-Identifier: GPL-2.0
"""The data tests on the strict adapter, with every transfer in a memory region."""

import pytest

from test_field_failures import (  # noqa: F401
    test_1_each_command_keeps_its_own_key_and_address,
    test_2_concurrent_sessions_see_only_their_own_data,
    test_4_a_full_send_queue_overflows_nothing,
)
from test_queues import test_immediate_unsolicited_and_solicited_data  # noqa: F401
from tools.lab import strict
from wire.test_transfers import (  # noqa: F401
    test_commands_of_16_mib,
    test_solicited_data_starts_at_any_offset,
)

from .small_adapters import wire_on
from .test_limits import test_small_adapter  # noqa: F401

pytestmark = [
    pytest.mark.guest(strict=True, command_line="ib_core.force_mr=1"),
    pytest.mark.fabrics("rxe"),
]


def test_memory_regions_are_forced(guest, backstores):
    """Otherwise rdma_rw registers nothing for data that goes to the initiator."""
    session = wire_on(guest, backstores).login()
    strict.configure(guest, fail_verb="map_mr_sg", fail_nth=1000)
    session.finish(session.start(session.block_read(0, 4096)))
    assert guest.run(f"cat {strict.PARAMETERS}/fail_nth") == "999"
