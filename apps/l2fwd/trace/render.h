/* SPDX-License-Identifier: BSD-3-Clause */

/* An event as its reader wants it. The caller holds the control lock. */
#ifndef L2FWD_RENDER_H
#define L2FWD_RENDER_H

#include "tap.h"

struct renderer {
	const struct vswitch *sw;
	const struct tap *tap;
	enum rendering {
		AS_TEXT,
		AS_JSON,
		AS_PCAPNG,
	} form;

	/* A pcapng file's interfaces, by port number. A number that is used again gets a new one.
	 */
	uint32_t interface_count;
	struct {
		uint32_t id;
		uint64_t since; /* its member's, or 0 if it has none yet */
	} interfaces[VN_MAX_PORTS];
	uint64_t began;
};

void render_start(struct renderer *renderer, FILE *out);
void render_event(struct renderer *renderer, const struct event *event, FILE *out);
void render_end(const struct renderer *renderer, uint64_t frames, FILE *out);

#endif
