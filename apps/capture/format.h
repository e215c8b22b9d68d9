/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * pcapng and pcap, with nanosecond stamps, in this machine's byte order. Each function writes at
 * "to" and returns the end of what it wrote.
 */
#ifndef CAPTURE_FORMAT_H
#define CAPTURE_FORMAT_H

#include <stdint.h>
#include <string.h>

enum format {
	FORMAT_BY_NAME,
	FORMAT_PCAPNG,
	FORMAT_PCAP,
};

#define MAX_SNAP_LENGTH 262144

/* The most that a record adds to its frame, and the most that any other block takes. */
#define FORMAT_RECORD_OVERHEAD 36
#define FORMAT_MAX_BLOCK 512

struct record {
	uint32_t interface;
	uint64_t time; /* since 1970 */
	uint32_t stored_len, len;
};

struct interface_totals {
	uint64_t start_time, end_time;
	uint64_t received, dropped;
};

uint8_t *format_file_header(uint8_t *to, enum format format, uint32_t snap_length);

/* These two write nothing in a pcap file, which has no place for them. */
uint8_t *format_interface(uint8_t *to, enum format format, const char *name, uint32_t snap_length);
uint8_t *format_totals(uint8_t *to, enum format format, uint32_t interface,
		       const struct interface_totals *totals);

/* The length of the record that starts at "from". */
uint32_t format_record_size(const uint8_t *from, enum format format);

#define PCAPNG_PACKET_BLOCK 6
#define NS_PER_SECOND 1000000000

/* Write all of a record but its frame, and say in "frame" where that goes. */
static inline uint8_t *
format_record(uint8_t *to, enum format format, const struct record *record, uint8_t **frame)
{
	if (format == FORMAT_PCAP) {
		const uint32_t header[] = {record->time / NS_PER_SECOND,
					   record->time % NS_PER_SECOND, record->stored_len,
					   record->len};

		*frame = mempcpy(to, header, sizeof(header));
		return *frame + record->stored_len;
	}

	const uint32_t size = 32 + ((record->stored_len + 3) & ~3U);
	const uint32_t header[] = {PCAPNG_PACKET_BLOCK, size,         record->interface,
				   record->time >> 32,  record->time, record->stored_len,
				   record->len};
	/* The zeros become the padding, as far as the frame leaves them. */
	const uint32_t trailer[] = {0, size};

	memcpy(to + size - sizeof(trailer), trailer, sizeof(trailer));
	*frame = mempcpy(to, header, sizeof(header));
	return to + size;
}

#endif
