/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The counts of one port, or of the program. Their owners register sources and groups here, and
 * every view reads them from here. Workers own their counters, so zeroing means remembering where
 * they stood. The caller holds the control lock.
 */
#ifndef VN_STATS_H
#define VN_STATS_H

#include <stdbool.h>
#include <sys/queue.h>

#include "counters.h"

#define VN_GROUP_SIZE 8

/* Something that counts a port's frames or drops. */
struct vn_source {
	void (*add)(const struct vn_source *source, uint64_t *counts);
	LIST_ENTRY(vn_source) entry;
};

/* Further counters, which a view shows together under a name. The strings must last. */
struct vn_group {
	const char *section;      /* its key in the owner's object */
	const char *key;          /* where groups share a section, its key in that */
	const char *interface;    /* the kernel interface that it is about, or NULL */
	const char *const *names; /* ends with NULL */
	bool quiet;               /* left out of the log while all are 0 */

	/* Add the present counts to "values". */
	void (*read)(const struct vn_group *group, uint64_t *values);
	const void *context;
	unsigned int index;

	uint64_t base[VN_GROUP_SIZE];
	TAILQ_ENTRY(vn_group) entry;
};

struct vn_snapshot {
	uint64_t counts[VN_MAX_COUNTERS];
};

struct vn_stats {
	LIST_HEAD(, vn_source) sources;
	TAILQ_HEAD(, vn_group) groups;
	struct vn_snapshot base;
	struct vn_snapshot retired; /* what removed sources had counted */
};

#define VN_FOREACH_GROUP(group, stats)                                                             \
	for (const struct vn_group *group = TAILQ_FIRST(&(stats)->groups); group;                  \
	     group = TAILQ_NEXT(group, entry))

void vn_stats_init(struct vn_stats *stats);

/* These stay the caller's. A source's counts outlast it, so that no total ever falls. */
void vn_stats_add_source(struct vn_stats *stats, struct vn_source *source);
void vn_stats_remove_source(struct vn_stats *stats, struct vn_source *source);
void vn_stats_add_group(struct vn_stats *stats, struct vn_group *group);
void vn_stats_remove_group(struct vn_stats *stats, struct vn_group *group);

/* Since the start, or the last zeroing. */
void vn_stats_read(const struct vn_stats *stats, struct vn_snapshot *snapshot);
void vn_group_read(const struct vn_group *group, uint64_t values[VN_GROUP_SIZE]);
void vn_stats_zero(struct vn_stats *stats);

uint64_t vn_snapshot_drops(const struct vn_snapshot *snapshot);
void vn_snapshot_add(struct vn_snapshot *sum, const struct vn_snapshot *snapshot);

#endif
