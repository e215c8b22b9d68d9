/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Reading pcap and pcapng files, plain or compressed, told apart by content. libpcap would allocate
 * on each loop, and refuses a pcapng file whose interfaces differ, which is what mergecap writes.
 *
 * The file passes through one buffer, so memory does not grow with it. One that fits is read once.
 * A pipe is never waited for, except by capfile_open().
 */
#ifndef PKTGEN_CAPFILE_H
#define PKTGEN_CAPFILE_H

#include <byteswap.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "input.h"

#define CAPFILE_BUFFER (4 << 20) /* also the largest record */
#define CAPFILE_MAX_INTERFACES 1024
#define CAPFILE_ETHERNET 1
#define CAPFILE_STARVED 2

struct capfile_record {
	const uint8_t *data;      /* valid until the next call */
	uint32_t stored_len, len; /* without an FCS that the file declares */
	uint32_t link_type;
	bool untimed;  /* its time is the last record's, or 0 */
	uint64_t time; /* in nanoseconds */
};

struct capfile_interface {
	uint32_t link_type, snap_length;
	uint32_t fcs_len; /* that its frames end with, in bytes */
	uint64_t ticks_per_second;
	uint64_t time_offset;
};

struct capfile {
	struct input input;
	uint8_t *buffer;
	size_t position, end;
	uint64_t base; /* the offset in the file of the buffer's start */
	bool starved;

	int (*next)(struct capfile *file, struct capfile_record *record);
	bool swapped;
	size_t record_header; /* pcap */
	uint64_t last_time;   /* pcapng, for records with none */
	uint64_t to_skip;     /* pcapng: what is left of a block that is of no use */
	unsigned int interface_count;
	struct capfile_interface interfaces[CAPFILE_MAX_INTERFACES];

	const char *problem; /* after a failure; about the record at capfile_offset() */
	bool foreign;        /* the problem is that it is in another format */
};

/* As input_open(). Returns 0 or -1; close the file either way. */
int capfile_open(struct capfile *file, int fd, int bell);

/* Returns 1, 0 at the end, -1, or CAPFILE_STARVED until the bell rings. */
static inline int
capfile_next(struct capfile *file, struct capfile_record *record)
{
	const int ret = file->next(file, record);

	return ret < 1 && file->starved ? CAPFILE_STARVED : ret;
}

/* Returns 0 or -1. */
int capfile_rewind(struct capfile *file);

void capfile_close(struct capfile *file);

static inline uint64_t
capfile_offset(const struct capfile *file)
{
	return file->base + file->position;
}

/* The rest is for the parsers. */

const uint8_t *capfile_peek_slow(struct capfile *file, size_t len);

/* The next "len" bytes, or NULL with file->problem set, unless the file ends here or is starved. */
static inline const uint8_t *
capfile_peek(struct capfile *file, size_t len)
{
	file->starved = false;
	return file->end - file->position >= len ? file->buffer + file->position
						 : capfile_peek_slow(file, len);
}

static inline uint16_t
capfile_u16(const struct capfile *file, const uint8_t *at)
{
	uint16_t value;

	memcpy(&value, at, sizeof(value));
	return file->swapped ? bswap_16(value) : value;
}

static inline uint32_t
capfile_u32(const struct capfile *file, const uint8_t *at)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return file->swapped ? bswap_32(value) : value;
}

static inline int
capfile_fail(struct capfile *file, const char *problem)
{
	file->problem = problem;
	return -1;
}

static inline void
capfile_drop_fcs(struct capfile_record *record, uint32_t fcs_len)
{
	const uint32_t len = record->len > record->stored_len ? record->len : record->stored_len;

	if (fcs_len == 0 || len < fcs_len)
		return;
	record->len = len - fcs_len;
	if (record->stored_len > record->len)
		record->stored_len = record->len;
}

/* Each returns 1 if the file is of its kind, and then sets file->next; 0 if it is not; or -1. */
int capfile_start_pcap(struct capfile *file, const uint8_t *magic);
int capfile_start_pcapng(struct capfile *file, const uint8_t *magic);

#endif
