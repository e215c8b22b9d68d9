/* SPDX-License-Identifier: BSD-3-Clause */

/* The counters as people and scripts see them. All views show the same snapshot. */
#ifndef VN_REPORT_H
#define VN_REPORT_H

#include <pthread.h>

#include "counters.h"
#include "group.h"
#include "output.h"
#include "settings.h"

struct vn_snapshot {
	uint64_t time;
	uint64_t ports[VN_MAX_PORTS][VN_COUNTERS];
	uint64_t groups[VN_MAX_GROUPS][VN_GROUP_SIZE];
	unsigned int group_count;
};

/* Workers own their counters, so zeroing them means remembering where they stood. */
struct vn_baseline {
	pthread_mutex_t lock; /* recursive; ports come and go only under it */
	struct vn_snapshot snapshot;
};

/* The ports that have been removed while running, all together. */
struct vn_removed {
	uint64_t ports;
	uint64_t counts[VN_COUNTERS];
};

struct vn_runtime;
struct vn_port;

/* snapshot.c: the counts and the time since the start or the last zeroing. */
void vn_snapshot_take(struct vn_runtime *rt, struct vn_snapshot *snapshot);
void vn_snapshot_zero(struct vn_runtime *rt);
void vn_snapshot_retire(struct vn_runtime *rt, struct vn_port *port); /* once it has stopped */
uint64_t vn_snapshot_drops(const struct vn_snapshot *snapshot, unsigned int port);

/* display.c */
void vn_display_rates(const struct vn_runtime *rt, const struct vn_snapshot *before,
		      const struct vn_snapshot *now);
void vn_display_totals(const struct vn_runtime *rt, const struct vn_snapshot *snapshot);
void vn_display_port(const struct vn_runtime *rt, const struct vn_snapshot *snapshot,
		     unsigned int index);

/* json.c */
struct json_t *vn_json_text(const char *bytes);
struct json_t *vn_json_port(const struct vn_runtime *rt, const struct vn_snapshot *snapshot,
			    const struct vn_port *port);
struct json_t *vn_json_report(const struct vn_runtime *rt, const struct vn_snapshot *snapshot);
int vn_json_write(const struct vn_runtime *rt, const struct vn_snapshot *snapshot,
		  struct vn_output *output);

/* telemetry.c. NULL ends the answers, before the ports go. */
void vn_telemetry_serve(struct vn_runtime *rt);

/* Around each query. The first returns NULL while there are no answers. */
struct vn_runtime *vn_telemetry_enter(void);
void vn_telemetry_leave(void);

#endif
