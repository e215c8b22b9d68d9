/* SPDX-License-Identifier: BSD-3-Clause */
#include "bridge.h"

static const char *const kni_names[] = {"to_kernel", "from_kernel", "coalesced", "segmented", NULL};
static const char *const punt_names[] = {"taken", "copied", "limited", "full", NULL};

static_assert(VN_MAX_PORTS * (1 + VN_PUNT_MAX_CLASSES) < VN_MAX_GROUPS, "every class has a group");

static void
read_kni(const struct vn_group *group, uint64_t *values)
{
	for (const struct vn_bridge *bridge = group->port->bridge; bridge; bridge = bridge->next) {
		struct vn_kni_stats stats;

		vn_kni_stats(bridge->kni, &stats);
		values[0] += stats.to_kernel;
		values[1] += stats.from_kernel;
		values[2] += stats.coalesced;
		values[3] += stats.segmented;
	}
}

static void
read_class(const struct vn_group *group, uint64_t *values)
{
	struct vn_punt_stats stats;

	vn_punt_stats(group->port->bridge->punt, group->index, &stats);
	values[0] += stats.taken;
	values[1] += stats.copied;
	values[2] += stats.limited;
	values[3] += stats.full;
}

void
vn_bridge_add_counters(struct vn_runtime *rt, const struct vn_port *port)
{
	const struct vn_punt_rules *rules = port->bridge->options->punt;
	const char *name = port->bridge->name;

	vn_group_add(rt, (struct vn_group){port, "kni", NULL, name, kni_names, read_kni, NULL, 0,
					   false});
	for (unsigned int i = 0; rules && i < rules->count; i++)
		if (rules->rule[i].on)
			vn_group_add(rt, (struct vn_group){port, "punt", rules->rule[i].name, name,
							   punt_names, read_class, NULL, i, true});
}

void
vn_bridge_add_drops(const struct vn_port *port, uint64_t *counts)
{
	const struct vn_bridge *first = port->bridge;
	struct vn_punt_stats punted;
	struct vn_kni_stats stats;

	for (const struct vn_bridge *bridge = first; bridge && bridge->kni; bridge = bridge->next) {
		vn_kni_stats(bridge->kni, &stats);
		counts[VN_KNI_DOWN] += stats.down;
		counts[VN_KNI_ERRORS] += stats.errors;
		counts[VN_KNI_OVERFLOW] += stats.overflow;
	}
	for (unsigned int i = 0; first && first->punt && i < first->options->punt->count; i++) {
		vn_punt_stats(first->punt, i, &punted);
		counts[VN_PUNT_LIMITED] += punted.lost_limited;
		counts[VN_PUNT_FULL] += punted.lost_full;
	}
}
