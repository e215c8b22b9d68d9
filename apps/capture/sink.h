/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One open output. Where the file system allows, the whole pages of a large write go by direct I/O
 * and only its two ends through the page cache. So the file holds every byte when a write returns.
 */
#ifndef CAPTURE_SINK_H
#define CAPTURE_SINK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/output.h"

struct sink {
	struct vn_output output;
	uint64_t size; /* so far */
	bool direct;
	size_t piece; /* the most that is written at a time */
	_Atomic uint64_t wrote_at;
};

/* Create or empty the output's file. */
int sink_open(struct sink *sink);

/* Move data back by less than a page, if direct I/O needs that. Returns where it now is. */
uint8_t *sink_align(const struct sink *sink, uint8_t *data, size_t len);

/* Returns how much was written, and takes that off "backlog" as it goes. errno says why not all. */
size_t sink_write(struct sink *sink, const uint8_t *data, size_t len, _Atomic int64_t *backlog);

/* Say that a write failed, and take back the last few bytes, which are part of a record. */
void sink_fail(struct sink *sink, size_t torn_bytes);

#endif
