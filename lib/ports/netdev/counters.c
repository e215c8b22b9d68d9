/* SPDX-License-Identifier: BSD-3-Clause */
#include "netdev.h"

VN_DROP_REASON(vn_kni_errors, "kni_errors");
VN_DROP_REASON(vn_kni_down, "kni_down");
VN_DROP_REASON(vn_kni_overflow, "kni_overflow");
VN_DROP_REASON(vn_punt_limited, "punt_limited");
VN_DROP_REASON(vn_punt_full, "punt_full");

static const char *const kni_names[] = {"to_kernel", "from_kernel", "coalesced", "segmented", NULL};
static const char *const punt_names[] = {"taken", "copied", "limited", "full", NULL};

static void
read_kni(const struct vn_group *group, uint64_t *values)
{
	for (const struct vn_netdev *netdev = group->context; netdev; netdev = netdev->next) {
		struct vn_kni_stats stats;

		vn_kni_stats(netdev->kni, &stats);
		values[0] += stats.to_kernel;
		values[1] += stats.from_kernel;
		values[2] += stats.coalesced;
		values[3] += stats.segmented;
	}
}

static void
read_class(const struct vn_group *group, uint64_t *values)
{
	const struct vn_netdev *netdev = group->context;
	struct vn_punt_stats stats;

	vn_punt_stats(netdev->punt, group->index, &stats);
	values[0] += stats.taken;
	values[1] += stats.copied;
	values[2] += stats.limited;
	values[3] += stats.full;
}

static void
add_drops(const struct vn_source *source, uint64_t *counts)
{
	const struct vn_netdev *first = container_of(source, const struct vn_netdev, source);
	struct vn_punt_stats punted;
	struct vn_kni_stats stats;

	for (const struct vn_netdev *netdev = first; netdev; netdev = netdev->next) {
		vn_kni_stats(netdev->kni, &stats);
		counts[vn_kni_down] += stats.down;
		counts[vn_kni_errors] += stats.errors;
		counts[vn_kni_overflow] += stats.overflow;
	}
	for (unsigned int i = 0; first->punt && i < first->options->punt->count; i++) {
		vn_punt_stats(first->punt, i, &punted);
		counts[vn_punt_limited] += punted.lost_limited;
		counts[vn_punt_full] += punted.lost_full;
	}
}

static void
add_group(struct vn_netdev *netdev, struct vn_group group)
{
	group.interface = netdev->name;
	group.context = netdev;
	netdev->groups[netdev->group_count] = group;
	vn_stats_add_group(&netdev->port->stats, &netdev->groups[netdev->group_count++]);
}

void
vn_netdev_add_counters(struct vn_netdev *first)
{
	const struct vn_punt_rules *rules = first->options->punt;

	first->source.add = add_drops;
	vn_stats_add_source(&first->port->stats, &first->source);
	add_group(first, (struct vn_group){.section = "kni", .names = kni_names, .read = read_kni});
	for (unsigned int i = 0; rules && i < rules->count; i++)
		if (rules->rule[i].on)
			add_group(first, (struct vn_group){.section = "punt",
							   .key = rules->rule[i].name,
							   .names = punt_names,
							   .quiet = true,
							   .read = read_class,
							   .index = i});
}

void
vn_netdev_remove_counters(struct vn_netdev *first)
{
	if (first->group_count > 0)
		vn_stats_remove_source(&first->port->stats, &first->source);
	while (first->group_count > 0)
		vn_stats_remove_group(&first->port->stats, &first->groups[--first->group_count]);
}
