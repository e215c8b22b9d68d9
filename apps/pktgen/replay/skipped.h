/* SPDX-License-Identifier: BSD-3-Clause */
/* The frames of a replay that cannot be sent, and what would send them. */
#ifndef PKTGEN_SKIPPED_H
#define PKTGEN_SKIPPED_H

#include "port/port.h"

struct skipped {
	uint64_t cut, headless, foreign, damaged;
	uint32_t foreign_type; /* the last */
	/* Those over the MTU. */
	uint64_t large_tcp, large, too_large;
	uint32_t mtu_for_tcp, mtu; /* that they need */
};

/* Each counts one on the queue that would have sent it. */
void skip_cut(struct skipped *skipped, struct vn_queue *txq);
void skip_headless(struct skipped *skipped, struct vn_queue *txq);
void skip_foreign(struct skipped *skipped, struct vn_queue *txq, uint32_t link_type);
void skip_damaged(struct skipped *skipped, struct vn_queue *txq);

/* "excess" is by how many bytes it is too long. */
void skip_oversize(struct skipped *skipped, struct vn_queue *txq, uint32_t excess, bool is_tcp);

/* Returns whether there were any. */
bool skipped_report(const struct skipped *skipped, const char *name, const struct vn_port *port);

#endif
