/* SPDX-License-Identifier: BSD-3-Clause */

/* An EAL that needs nothing of the machine. */
#ifndef UNIT_EAL_H
#define UNIT_EAL_H

#include <sched.h>
#include <stdio.h>

#include <rte_eal.h>

/* Its two lcores may share a CPU. */
static inline int
start_eal(void)
{
	char lcores[32];
	const char *words[] = {"test",           "--no-huge",         "--no-pci", "--no-shconf",
			       "--no-telemetry", "--log-level=error", lcores};
	int first = -1, last = 0;
	cpu_set_t cpus;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		last = CPU_ISSET(cpu, &cpus) ? cpu : last;
		first = first < 0 && CPU_ISSET(cpu, &cpus) ? cpu : first;
	}
	snprintf(lcores, sizeof(lcores), "--lcores=0@%d,1@%d", first, last);
	return rte_eal_init(sizeof(words) / sizeof(words[0]), (char **)words) < 0 ? -1 : 0;
}

#endif
