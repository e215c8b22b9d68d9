/* SPDX-License-Identifier: BSD-3-Clause */
#include "savefile.h"

#define PCAP_NANOSECOND_MAGIC 0xa1b23c4d
#define PCAPNG_BYTE_ORDER_MAGIC 0x1a2b3c4d
#define COMMENT_OPTION 1
#define LOCAL_OPTION 0x8000

enum {
	SECTION_BLOCK = 0x0a0d0d0a,
	INTERFACE_BLOCK = 1,
	STATISTICS_BLOCK = 5
};
enum {
	SECTION_APPLICATION = 4
};
enum {
	INTERFACE_NAME = 2,
	INTERFACE_DESCRIPTION,
	INTERFACE_RESOLUTION = 9
};
enum {
	STATISTICS_START = 2,
	STATISTICS_END,
	STATISTICS_RECEIVED,
	STATISTICS_DROPPED
};

/* Of a pcapng record with no options. */
static uint32_t
plain_size(uint32_t stored_len)
{
	return 32 + ((stored_len + 3) & ~3U);
}

static uint8_t *
put32(uint8_t *to, uint32_t value)
{
	return mempcpy(to, &value, sizeof(value));
}

static uint8_t *
put16s(uint8_t *to, uint16_t first, uint16_t second)
{
	return mempcpy(to, (const uint16_t[]){first, second}, 2 * sizeof(uint16_t));
}

/* A time is two words, high one first, unlike the other 64-bit values. */
static uint8_t *
put_time(uint8_t *to, uint64_t time)
{
	return put32(put32(to, time >> 32), time);
}

static uint8_t *
put_option(uint8_t *to, uint16_t code, const void *value, size_t len)
{
	to = mempcpy(put16s(to, code, len), value, len);
	return mempcpy(to, "\0\0\0", -len % 4);
}

static uint8_t *
begin_block(uint8_t *block, uint32_t type)
{
	return put32(put32(block, type), 0);
}

static uint8_t *
end_block(uint8_t *block, uint8_t *to)
{
	to = put16s(to, 0, 0); /* the end of the options */

	uint32_t size = to - block + sizeof(size);

	put32(block + sizeof(uint32_t), size);
	return put32(to, size);
}

uint8_t *
vn_format_file_header(uint8_t *to, enum format format, uint16_t link_type, uint32_t snap_length)
{
	static const char application[] = "vecnet-capture " VECNET_VERSION;
	uint8_t *block = to;

	if (format == FORMAT_PCAP) {
		to = put16s(put32(to, PCAP_NANOSECOND_MAGIC), 2, 4);
		to = put32(put32(to, 0), 0);
		return put32(put32(to, snap_length), link_type);
	}
	to = put16s(put32(begin_block(block, SECTION_BLOCK), PCAPNG_BYTE_ORDER_MAGIC), 1, 0);
	to = put32(put32(to, UINT32_MAX), UINT32_MAX); /* the section's length is not known */
	return end_block(block,
			 put_option(to, SECTION_APPLICATION, application, strlen(application)));
}

uint8_t *
vn_format_interface(uint8_t *to, enum format format, const char *name, const char *label,
		    uint16_t link_type, uint32_t snap_length)
{
	static const uint8_t nanoseconds = 9;
	uint8_t *block = to;

	if (format == FORMAT_PCAP)
		return to;
	to = put32(put16s(begin_block(block, INTERFACE_BLOCK), link_type, 0), snap_length);
	to = put_option(to, INTERFACE_NAME, name, strnlen(name, FORMAT_MAX_BLOCK / 2));
	if (label)
		to = put_option(to, INTERFACE_DESCRIPTION, label,
				strnlen(label, FORMAT_MAX_BLOCK / 4));
	return end_block(block, put_option(to, INTERFACE_RESOLUTION, &nanoseconds, 1));
}

uint8_t *
vn_format_totals(uint8_t *to, enum format format, uint32_t interface,
		 const struct interface_totals *totals)
{
	uint8_t *block = to;

	if (format == FORMAT_PCAP)
		return to;
	to = put_time(put32(begin_block(block, STATISTICS_BLOCK), interface), totals->end_time);
	to = put_time(put16s(to, STATISTICS_START, 8), totals->start_time);
	to = put_time(put16s(to, STATISTICS_END, 8), totals->end_time);
	to = put_option(to, STATISTICS_RECEIVED, &totals->received, 8);
	return end_block(block, put_option(to, STATISTICS_DROPPED, &totals->dropped, 8));
}

uint32_t
vn_format_read_record(const uint8_t *from, enum format format, struct record *record)
{
	uint32_t word[7], option[2];

	memcpy(word, from, vn_format_frame_offset(format));
	if (format == FORMAT_PCAP) {
		*record = (struct record){.time = (uint64_t)word[0] * NS_PER_SECOND + word[1],
					  .stored_len = word[2],
					  .len = word[3]};
		return vn_format_frame_offset(format) + record->stored_len;
	}
	*record = (struct record){.interface = word[2],
				  .time = (uint64_t)word[3] << 32 | word[4],
				  .stored_len = word[5],
				  .len = word[6]};
	if (word[1] > plain_size(record->stored_len)) {
		memcpy(option, from + plain_size(record->stored_len) - 4, sizeof(option));
		if ((uint16_t)option[0] == PCAPNG_PACKET_FLAGS)
			record->direction = option[1];
	}
	return word[1];
}

/* Where a pcapng record's next option goes. It ends in its size, and before that any options' end.
 */
static uint8_t *
end_of_options(uint8_t *record, uint32_t *size)
{
	struct record found;

	*size = vn_format_read_record(record, FORMAT_PCAPNG, &found);
	return record + *size - (*size > plain_size(found.stored_len) ? 8 : 4);
}

uint8_t *
vn_format_comment(uint8_t *record, const char *text, size_t most)
{
	return end_block(record, put_option(end_of_options(record, &(uint32_t){0}), COMMENT_OPTION,
					    text, strnlen(text, most)));
}

uint8_t *
vn_format_pad_record(uint8_t *record, uint32_t bytes, uint32_t step)
{
	uint32_t size;
	uint8_t *to = end_of_options(record, &size);

	if (bytes == 0)
		return record + size;
	if (bytes < 8)
		bytes += step;

	const uint32_t zeros = record + size + bytes - to - 12;

	to = memset(put16s(to, LOCAL_OPTION, zeros), 0, zeros);
	return end_block(record, to + zeros);
}
