/* SPDX-License-Identifier: BSD-3-Clause */

/* The capture's files. Each stands alone, with every interface and its own statistics. */
#ifndef CAPTURE_FILES_H
#define CAPTURE_FILES_H

#include "chunk.h"
#include "config/settings.h"
#include "rotation.h"
#include "sink.h"

struct files {
	struct sink sink;
	char name[PATH_MAX];
	bool open;
	uint64_t period_start; /* by the wall clock, as are the other times */
	uint64_t records;      /* in the open file */
	uint64_t start_size;   /* before the first of them */
	uint32_t interfaces;   /* that it describes */
	uint32_t bytes_taken;  /* from chunks, into any file */
	struct interface_totals totals[VN_MAX_DEVICES]; /* as the last file ended */
};

struct capture;

/* Before anything starts: whether the first file could be written. */
int files_check(struct capture *capture);

/* Once the ports are known: whether -C leaves room for frames. */
int files_check_size(const struct capture *capture);

/* The rest are for one thread at a time. After an error, only close. */
int files_open(struct capture *capture, uint64_t time);
int files_close(struct capture *capture);

/* "written" gets how many of the chunk's records reached a file whole. */
int files_write(struct capture *capture, struct chunk *chunk, uint32_t *written);

/* When the open file's period is over, or VN_NEVER. */
uint64_t files_deadline(const struct capture *capture);

/* Begin the period that this later time is in. After the last file of -W, stop in place of that. */
int files_begin_period(struct capture *capture, uint64_t time);

#endif
