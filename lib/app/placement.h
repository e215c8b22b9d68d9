/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Which CPUs a program's threads run on. Unless the user says, workers get the first of these that
 * the process is allowed, with "near" meaning on the NUMA node of its first PCI port:
 *
 *   1. near isolated CPUs that no other vecnet program has, one each
 *   2. the near CPUs of its affinity mask, among which the scheduler moves them
 *   3. the whole mask, likewise
 */
#ifndef VN_PLACEMENT_H
#define VN_PLACEMENT_H

#include "runtime.h"

struct vn_placement {
	cpu_set_t cpus;
	bool pinned;          /* one worker on each */
	unsigned int workers; /* or up to this many on them all */
};

/* Before the EAL starts. */
int vn_placement_choose(const struct vn_runtime *rt, struct vn_placement *placement);

/* After: keep other programs off the isolated CPUs that the user has chosen, too. */
void vn_placement_claim(void);

/* Likewise: where every other thread belongs. */
void vn_placement_for_control(const struct vn_runtime *rt, cpu_set_t *cpus);

/* Log each port's node, and the CPU of each of its queues. */
void vn_placement_describe(void);

#endif
