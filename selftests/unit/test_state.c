// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>

#include "unit.h"

#include "wire/state.h"

static void states_only_move_forward(void **unused)
{
	int from, to;

	for (from = ISERT_CONNECTING; from <= ISERT_CLOSED; from++) {
		for (to = ISERT_CONNECTING; to <= ISERT_CLOSED; to++) {
			atomic_t state = from;

			assert_int_equal(isert_state_advance(&state, to), to > from);
			assert_int_equal(state, MAX(from, to));
		}
	}
}

static atomic_t states[ROUNDS];

static void *log_in_and_close(void *teardowns)
{
	int i;

	for (i = 0; i < ROUNDS; i++) {
		isert_state_advance(&states[i], ISERT_FULL_FEATURE);
		*(int *)teardowns += isert_state_advance(&states[i], ISERT_CLOSING);
	}
	return NULL;
}

static void racing_closers_start_one_teardown(void **unused)
{
	int ours = 0, theirs = 0;
	pthread_t rival;

	assert_int_equal(pthread_create(&rival, NULL, log_in_and_close, &theirs), 0);
	log_in_and_close(&ours);
	pthread_join(rival, NULL);
	assert_int_equal(ours + theirs, ROUNDS);
}

static void a_command_that_has_started_cannot_be_cancelled(void **unused)
{
	int to;

	for (to = ISERT_TASK_FREE; to <= ISERT_TASK_ANSWERED; to++)
		assert_int_equal(!!(isert_task_sources(to) & ISERT_TASK_BIT(EXECUTING)),
				 to == ISERT_TASK_ANSWERED || to == ISERT_TASK_STARVED);
}

static void a_cancelled_command_never_comes_alive(void **unused)
{
	unsigned int cancelled = ISERT_TASK_UNANSWERED & ~ISERT_TASK_LIVE;
	int to;

	for (to = ISERT_TASK_FREE; to <= ISERT_TASK_ANSWERED; to++)
		if (ISERT_TASK_LIVE >> to & 1)
			assert_int_equal(isert_task_sources(to) & cancelled, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(states_only_move_forward),
		cmocka_unit_test(racing_closers_start_one_teardown),
		cmocka_unit_test(a_command_that_has_started_cannot_be_cancelled),
		cmocka_unit_test(a_cancelled_command_never_comes_alive),
	};

	return cmocka_run_group_tests(tests, seed_random, NULL);
}
