// SPDX-License-Identifier: GPL-2.0
/* The CPUs to which a session hands commands when the one that receives them is not enough. */
#include <linux/sched/isolation.h>

#include "task/dispatch.h"
#include "task/task.h"

static void isert_dispatch_add(struct isert_conn *conn, const struct cpumask *near)
{
	struct isert_dispatcher *dispatcher = conn->dispatcher;
	/* So sessions begin in different places. */
	unsigned int cpu, first = isert_lio_first_cpu(conn);

	for_each_cpu_wrap(cpu, near, first)
		if (dispatcher->count < ISERT_SESSION_CPUS && cpu_online(cpu) &&
		    isert_lio_allows_cpu(conn, cpu) && housekeeping_cpu(cpu, HK_TYPE_DOMAIN))
			dispatcher->cpus[dispatcher->count++] = cpu;
}

/* Keeps to LIO's cpus_allowed_list, and to the adapter's node if that has such CPUs. */
void isert_dispatch_start(struct isert_conn *conn)
{
	int node = ibdev_to_node(conn->device);

	if (node != NUMA_NO_NODE)
		isert_dispatch_add(conn, cpumask_of_node(node));
	if (!conn->dispatcher->count)
		isert_dispatch_add(conn, cpu_online_mask);
}

/* Returns the next in turn, or WORK_CPU_UNBOUND if the session has no other than this one. */
int isert_dispatch_other_cpu(struct isert_conn *conn)
{
	struct isert_dispatcher *dispatcher = conn->dispatcher;
	u32 tries;

	lockdep_assert_held(&conn->tasks->lock);
	for (tries = dispatcher->count; tries; tries--) {
		unsigned int cpu = dispatcher->cpus[dispatcher->next++ % dispatcher->count];

		if (cpu != raw_smp_processor_id() && cpu_online(cpu))
			return cpu;
	}
	return WORK_CPU_UNBOUND;
}
