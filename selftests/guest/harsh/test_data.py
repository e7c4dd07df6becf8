# SPDX-License-Identifier: GPL-2.0
"""The data tests again, on the strict adapter."""

import pytest

from test_field_failures import (  # noqa: F401
    test_1_each_command_keeps_its_own_key_and_address,
    test_2_concurrent_sessions_see_only_their_own_data,
    test_3_immediate_data_reaches_the_backend_aligned,
    test_4_a_full_send_queue_overflows_nothing,
    test_5_every_segment_length_works,
)
from test_queues import test_immediate_unsolicited_and_solicited_data  # noqa: F401
from wire.test_loss import (  # noqa: F401
    test_loss_at_each_step_of_login,
    test_loss_with_a_command_in_each_state,
    test_loss_with_a_response_in_flight,
    unsolicited_data,
)
from wire.test_transfers import (  # noqa: F401
    test_commands_of_16_mib,
    test_data_out_of_any_size_at_any_offset,
    test_extended_cdb_with_immediate_data,
    test_read_overflow_stops_at_the_expected_length,
    test_solicited_data_starts_at_any_offset,
)

pytestmark = [pytest.mark.guest(strict=True), pytest.mark.fabrics("rxe")]
