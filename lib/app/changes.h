/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Making the ports what a list of specs says. The start, --check and each command that changes
 * ports go through here. All that can fail is done first and can be undone, so a change is made
 * whole or not at all. Ports that it does not touch go on forwarding meanwhile.
 */
#ifndef VN_CHANGES_H
#define VN_CHANGES_H

#include "runtime.h"

struct vn_change {
	/*
	 * Every port but those that only send. A port is known by its spec's identity. The change
	 * takes each spec that is no port's yet, whether or not it succeeds.
	 */
	const struct vn_specs *wanted;

	/* The last step that may refuse, or NULL. By then each wanted spec has its number. */
	int (*confirm)(const struct vn_change *change);
	const void *context;

	/* NULL, or an object that gets lists of ports: "added", "changed", "reopened" and
	 * "deleted". */
	struct json_t *outcome;
};

int vn_change_apply(struct vn_runtime *rt, const struct vn_change *change);

#endif
