// SPDX-License-Identifier: GPL-2.0
#include "unit.h"

#include "wire/cdb.h"

/* Padded with zeroes. */
#define BYTES(...) ((const u8[32]) { __VA_ARGS__ })

static void assert_extent(const u8 *cdb, u64 first, u64 last)
{
	struct isert_extent extent;

	assert_int_equal(isert_cdb_opcode(cdb).change, ISERT_CHANGES_EXTENT);
	assert_true(isert_cdb_extent(cdb, &extent));
	assert_int_equal(extent.first, first);
	assert_int_equal(extent.last, last);
}

static void writes_of_each_size_name_their_blocks(void **unused)
{
	assert_extent(BYTES(0x0a, 0xe1, 2, 3, 4), 0x10203, 0x10206);
	assert_extent(BYTES(0x0a, 0, 0, 1, 0), 1, 256);
	assert_extent(BYTES(0x2a, 0, 1, 2, 3, 4, 0xff, 1, 0), 0x1020304, 0x1020403);
	assert_extent(BYTES(0xaa, 0, 0, 0, 0, 9, 0, 1, 0, 0, 0xff), 9, 0x10008);
	assert_extent(BYTES(0x8a, 0, 1, [9] = 2, [13] = 3), (1ULL << 56) + 2,
		      (1ULL << 56) + 4);
	assert_extent(BYTES(0x7f, [7] = 24, [9] = 0x0b, [19] = 7, [31] = 2), 7, 8);
}

static void fields_beside_the_count_are_not_part_of_it(void **unused)
{
	assert_extent(BYTES(0x89, [9] = 5, [12] = 0xff, [13] = 1), 5, 5);
	assert_extent(BYTES(0x9c, [9] = 5, [11] = 0xff, [13] = 2), 5, 6);
}

static void a_count_of_zero_is_nothing_but_for_write_same(void **unused)
{
	struct isert_extent extent;

	assert_false(isert_cdb_extent(BYTES(0x2a, [5] = 3), &extent));
	assert_false(isert_unmap_extent(BYTES([7] = 3), &extent));
	assert_extent(BYTES(0x41, [5] = 3), 3, ~0ULL);
	assert_extent(BYTES(0x7f, [7] = 24, [9] = 0x0d, [19] = 3), 3, ~0ULL);
}

static void an_extent_does_not_wrap(void **unused)
{
	assert_extent(BYTES(0x8a, [2 ... 9] = 0xff, [13] = 9), ~0ULL, ~0ULL);
}

static void a_copy_names_its_destination(void **unused)
{
	u8 list[ISERT_COPY_LIST_LEN] = { [3] = 64, [80 + 7] = 1, [80 + 11] = 4, [80 + 27] = 16 };
	struct isert_extent extent;

	assert_ptr_equal(isert_copy_destination(list, &extent), list + 16 + 32 + 8);
	assert_int_equal(extent.first, 16);
	assert_int_equal(extent.last, 19);

	list[80 + 7] = 2;
	assert_null(isert_copy_destination(list, &extent));
	list[80 + 7] = 0;
	list[3] = 96;
	assert_null(isert_copy_destination(list, &extent));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(writes_of_each_size_name_their_blocks),
		cmocka_unit_test(fields_beside_the_count_are_not_part_of_it),
		cmocka_unit_test(a_count_of_zero_is_nothing_but_for_write_same),
		cmocka_unit_test(an_extent_does_not_wrap),
		cmocka_unit_test(a_copy_names_its_destination),
	};

	return cmocka_run_group_tests(tests, seed_random, NULL);
}
