/* SPDX-License-Identifier: BSD-3-Clause */
#include "stats.h"

#include <string.h>

void
vn_stats_init(struct vn_stats *stats)
{
	*stats = (struct vn_stats){0};
	TAILQ_INIT(&stats->groups);
}

void
vn_stats_add_source(struct vn_stats *stats, struct vn_source *source)
{
	LIST_INSERT_HEAD(&stats->sources, source, entry);
}

void
vn_stats_remove_source(struct vn_stats *stats, struct vn_source *source)
{
	source->add(source, stats->retired.counts);
	LIST_REMOVE(source, entry);
}

void
vn_stats_add_group(struct vn_stats *stats, struct vn_group *group)
{
	TAILQ_INSERT_TAIL(&stats->groups, group, entry);
}

void
vn_stats_remove_group(struct vn_stats *stats, struct vn_group *group)
{
	TAILQ_REMOVE(&stats->groups, group, entry);
}

static void
read_totals(const struct vn_stats *stats, struct vn_snapshot *snapshot)
{
	const struct vn_source *source;

	*snapshot = stats->retired;
	LIST_FOREACH (source, &stats->sources, entry)
		source->add(source, snapshot->counts);
}

static void
read_group_totals(const struct vn_group *group, uint64_t *values)
{
	memset(values, 0, VN_GROUP_SIZE * sizeof(*values));
	group->read(group, values);
}

/* A driver can reset its own counters, and a count must not wrap for that. */
static void
subtract(uint64_t *values, const uint64_t *base, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		values[i] = values[i] > base[i] ? values[i] - base[i] : 0;
}

void
vn_stats_read(const struct vn_stats *stats, struct vn_snapshot *snapshot)
{
	read_totals(stats, snapshot);
	subtract(snapshot->counts, stats->base.counts, vn_counter_count);
}

void
vn_group_read(const struct vn_group *group, uint64_t values[VN_GROUP_SIZE])
{
	read_group_totals(group, values);
	subtract(values, group->base, VN_GROUP_SIZE);
}

void
vn_stats_zero(struct vn_stats *stats)
{
	struct vn_group *group;

	read_totals(stats, &stats->base);
	TAILQ_FOREACH (group, &stats->groups, entry)
		read_group_totals(group, group->base);
}

uint64_t
vn_snapshot_drops(const struct vn_snapshot *snapshot)
{
	uint64_t drops = 0;

	for (vn_counter_t counter = VN_FIRST_DROP; counter < vn_counter_count; counter++)
		drops += snapshot->counts[counter];
	return drops;
}

void
vn_snapshot_add(struct vn_snapshot *sum, const struct vn_snapshot *snapshot)
{
	for (vn_counter_t counter = 0; counter < vn_counter_count; counter++)
		sum->counts[counter] += snapshot->counts[counter];
}
