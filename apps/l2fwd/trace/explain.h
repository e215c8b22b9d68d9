/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Events in words that lead to the fix. The words come from the ports' keys as they are now, so the
 * caller holds the control lock.
 */
#ifndef L2FWD_EXPLAIN_H
#define L2FWD_EXPLAIN_H

#include "tap.h"

#define MAX_EXPLANATION 1024

/* The port that had this number at the event's time, or NULL if it has been deleted since. */
const struct member *event_member(const struct vswitch *sw, const struct event *event,
				  unsigned int number);

/* Such as "port 2 (web)". */
void explain_port(FILE *out, const struct vswitch *sw, const struct event *event,
		  unsigned int number);

/* The same for one of the frame's outputs, which may have had it only inside a tunnel. */
void explain_output(FILE *out, const struct vswitch *sw, const struct event *event,
		    unsigned int number);

/* What the table said of its destination. */
void explain_table(FILE *out, const struct vswitch *sw, const struct event *event);

/* For a flooded frame: the ports of its VLAN that it was kept from, if any, after this text. */
void explain_withheld(FILE *out, const struct vswitch *sw, const struct event *event,
		      const char *separator);

void explain_drop(FILE *out, const struct vswitch *sw, const struct event *event,
		  struct outcome outcome);

#endif
