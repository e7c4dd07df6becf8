// SPDX-License-Identifier: GPL-2.0
#include "unit.h"

#include "wire/pdu.h"
#include "wire/sizing.h"

/* Small values are the interesting ones. */
static u32 random_limit(void)
{
	return random_in(0, UINT32_MAX >> random_in(0, 31));
}

static void queues_fit_the_device_at_every_step_of_shrinking(void **state)
{
	u32 i;

	for (i = 0; i < ROUNDS; i++) {
		u32 max_wr = random_limit(), steps = 0;
		struct isert_queue_sizes sizes;
		bool usable = isert_size_queues(&sizes, random_limit(), max_wr);

		assert_int_equal(usable, max_wr >= 16);
		if (!usable)
			continue;
		do {
			assert_in_range(sizes.sq, ISERT_MIN_QUEUE, max_wr);
			assert_in_range(sizes.rq, ISERT_MIN_QUEUE, max_wr);
			/* The largest piece, its response and the drain fit at once. */
			assert_in_range(isert_piece_wrs(sizes.sq) + 2, 5, sizes.sq);
			assert_in_range(steps++, 0, 64);
		} while (isert_shrink_queues(&sizes));
		assert_int_equal(sizes.sq + sizes.rq, 2 * ISERT_MIN_QUEUE);
	}
}

static void a_large_device_serves_every_depth(void **state)
{
	struct isert_queue_sizes sizes;
	u32 depth;

	assert_true(isert_size_queues(&sizes, ISERT_DEFAULT_SQ, 32768));
	for (depth = 1; depth <= 512; depth++)
		assert_int_equal(isert_window(sizes.rq, depth, 1), depth);
}

static void a_full_window_of_full_bursts_has_buffers(void **state)
{
	u32 i;

	for (i = 0; i < ROUNDS; i++) {
		u32 rq = random_in(ISERT_MIN_QUEUE, ISERT_MAX_RQ), depth = random_in(1, 512);
		u32 segment = random_in(512, SZ_256K), burst = random_in(512, SZ_16M - 1);
		u32 pdus = isert_pdus_per_command(false, burst, segment);
		u32 window = isert_window(rq, depth, pdus);

		assert_true((u64)(pdus - 1) * segment >= burst);
		assert_in_range(window, 0, depth);
		assert_in_range(window * pdus + ISERT_SPARE_RECVS, 0, rq - 1);
		assert_true(window == depth || (window + 1) * pdus + ISERT_SPARE_RECVS >= rq);

		burst = isert_max_first_burst(rq, depth, segment);
		pdus = isert_pdus_per_command(false, burst, segment);
		assert_true(!burst || isert_window(rq, depth, pdus) == depth);
		assert_true(isert_window(rq, depth, pdus + 1) < depth);
	}
}

static void a_receive_buffer_holds_the_largest_pdu(void **state)
{
	u32 i, j;

	for (i = 0; i < ROUNDS; i++) {
		u32 sges = random_in(1, ISERT_MAX_RECV_SGES), chunk = SZ_4K << random_in(0, 4);
		u32 most = isert_max_segment_len(sges, chunk), total = 0;
		u32 segment = random_in(0, 9) ? random_in(512, most) : most;
		struct isert_recv_layout layout;

		isert_lay_out_recv(&layout, segment, sges, chunk);
		assert_in_range(layout.count, 1, sges);
		assert_true(layout.aligned ? layout.len[0] == 76 : layout.len[0] > 76);
		for (j = 0; j < layout.count; j++) {
			assert_in_range(layout.len[j], 1, chunk);
			total += layout.len[j];
		}
		assert_int_equal(total, 76 + ISERT_MAX_AHS_LEN + ALIGN(segment, 4));
	}
}

static void six_entries_receive_the_longest_segment_in_place(void **state)
{
	struct isert_recv_layout layout;

	assert_int_equal(isert_max_segment_len(6, SZ_64K), SZ_256K);
	isert_lay_out_recv(&layout, SZ_256K, 6, SZ_64K);
	assert_true(layout.aligned);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(queues_fit_the_device_at_every_step_of_shrinking),
		cmocka_unit_test(a_large_device_serves_every_depth),
		cmocka_unit_test(a_full_window_of_full_bursts_has_buffers),
		cmocka_unit_test(a_receive_buffer_holds_the_largest_pdu),
		cmocka_unit_test(six_entries_receive_the_longest_segment_in_place),
	};

	return cmocka_run_group_tests(tests, seed_random, NULL);
}
