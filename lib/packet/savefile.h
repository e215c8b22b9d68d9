/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * pcapng and pcap, with nanosecond stamps, in this machine's byte order. Each function writes at
 * "to" and returns the end of what it wrote.
 */
#ifndef VN_SAVEFILE_H
#define VN_SAVEFILE_H

#include <stdint.h>
#include <string.h>

enum format {
	FORMAT_BY_NAME,
	FORMAT_PCAPNG,
	FORMAT_PCAP,
};

#define MAX_SNAP_LENGTH 262144

#define LINKTYPE_ETHERNET 1
#define LINKTYPE_RAW 101
#define LINKTYPE_LINUX_SLL 113
#define LINKTYPE_RADIOTAP 127

/* The most that a record adds to its frame, and the most that any other block takes. */
#define FORMAT_RECORD_OVERHEAD 48
#define FORMAT_MAX_BLOCK 512

enum direction {
	UNKNOWN_DIRECTION,
	INBOUND,
	OUTBOUND,
};

struct record {
	uint32_t interface;
	enum direction direction;
	uint64_t time; /* since 1970 */
	uint32_t stored_len, len;
};

struct interface_totals {
	uint64_t start_time, end_time;
	uint64_t received, dropped;
};

uint8_t *vn_format_file_header(uint8_t *to, enum format format, uint16_t link_type,
			       uint32_t snap_length);

/* These two write nothing in a pcap file, which has no place for them. */
uint8_t *vn_format_interface(uint8_t *to, enum format format, const char *name,
			     const char *label /* or NULL */, uint16_t link_type,
			     uint32_t snap_length);
uint8_t *vn_format_totals(uint8_t *to, enum format format, uint32_t interface,
			  const struct interface_totals *totals);

static inline uint32_t
vn_format_totals_size(enum format format)
{
	return format == FORMAT_PCAP ? 0 : 76;
}

/* Returns the size of the record that starts at "from". */
uint32_t vn_format_read_record(const uint8_t *from, enum format format, struct record *record);

/* Add up to "most" bytes of text to a pcapng record. */
uint8_t *vn_format_comment(uint8_t *record, const char *text, size_t most);

/* Lengthen a pcapng record by "bytes", or by "step" more, with an option that readers pass over. */
uint8_t *vn_format_pad_record(uint8_t *record, uint32_t bytes, uint32_t step);

#define PCAPNG_PACKET_BLOCK 6
#define PCAPNG_PACKET_FLAGS 2
#define NS_PER_SECOND 1000000000

static inline uint32_t
vn_format_frame_offset(enum format format)
{
	return format == FORMAT_PCAP ? 16 : 28;
}

/* Write a record around its frame, which is in place already. */
static inline __attribute__((always_inline)) uint8_t *
vn_format_record(uint8_t *to, enum format format, const struct record *record)
{
	const uint64_t lens = (uint64_t)record->len << 32 | record->stored_len;
	uint8_t *frame = to + vn_format_frame_offset(format);

	memcpy(frame - sizeof(lens), &lens, sizeof(lens));
	if (format == FORMAT_PCAP) {
		const uint64_t time =
			record->time % NS_PER_SECOND << 32 | record->time / NS_PER_SECOND;

		memcpy(to, &time, sizeof(time));
		return frame + record->stored_len;
	}

	const uint32_t padded = (record->stored_len + 3) & ~3U;
	const uint32_t size = 32 + padded + (record->direction ? 12 : 0);
	const uint64_t start = (uint64_t)size << 32 | PCAPNG_PACKET_BLOCK;
	const uint64_t time = record->time << 32 | record->time >> 32;
	const uint32_t flags[] = {4 << 16 | PCAPNG_PACKET_FLAGS, record->direction, 0};

	memcpy(to, &start, sizeof(start));
	memcpy(to + 8, &record->interface, sizeof(record->interface));
	memcpy(to + 12, &time, sizeof(time));
	memset(frame + record->stored_len, 0, 4);
	if (record->direction)
		memcpy(frame + padded, flags, sizeof(flags));
	memcpy(to + size - sizeof(size), &size, sizeof(size));
	return to + size;
}

#endif
