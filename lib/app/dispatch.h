/* SPDX-License-Identifier: BSD-3-Clause */

/* From the text of a request to the text of its answer. */
#ifndef VN_DISPATCH_H
#define VN_DISPATCH_H

#include "command.h"

struct vn_reply {
	/* Writes "text". A new one for each piece of a long capture would fragment the heap. */
	FILE *stream;
	char *text;
	size_t len;
	struct vn_sequel *sequel; /* or NULL */
};

/* The reply is empty if memory ran out. */
void vn_dispatch(struct vn_runtime *rt, const char *text, struct vn_reply *reply);

/* Replace the text with its next piece. Returns false if there is none. */
bool vn_reply_next(struct vn_reply *reply);
void vn_reply_free(struct vn_reply *reply);

#endif
