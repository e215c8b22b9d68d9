/* SPDX-License-Identifier: BSD-3-Clause */
#include "format.h"

#define LINKTYPE_ETHERNET 1
#define PCAP_NANOSECOND_MAGIC 0xa1b23c4d
#define PCAPNG_BYTE_ORDER_MAGIC 0x1a2b3c4d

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
	INTERFACE_RESOLUTION = 9
};
enum {
	STATISTICS_START = 2,
	STATISTICS_END,
	STATISTICS_RECEIVED,
	STATISTICS_DROPPED
};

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
format_file_header(uint8_t *to, enum format format, uint32_t snap_length)
{
	static const char application[] = "vecnet-capture " VECNET_VERSION;
	uint8_t *block = to;

	if (format == FORMAT_PCAP) {
		to = put16s(put32(to, PCAP_NANOSECOND_MAGIC), 2, 4);
		to = put32(put32(to, 0), 0);
		return put32(put32(to, snap_length), LINKTYPE_ETHERNET);
	}
	to = put16s(put32(begin_block(block, SECTION_BLOCK), PCAPNG_BYTE_ORDER_MAGIC), 1, 0);
	to = put32(put32(to, UINT32_MAX), UINT32_MAX); /* the section's length is not known */
	return end_block(block,
			 put_option(to, SECTION_APPLICATION, application, strlen(application)));
}

uint8_t *
format_interface(uint8_t *to, enum format format, const char *name, uint32_t snap_length)
{
	static const uint8_t nanoseconds = 9;
	uint8_t *block = to;

	if (format == FORMAT_PCAP)
		return to;
	to = put32(put16s(begin_block(block, INTERFACE_BLOCK), LINKTYPE_ETHERNET, 0), snap_length);
	to = put_option(to, INTERFACE_NAME, name, strnlen(name, FORMAT_MAX_BLOCK / 2));
	return end_block(block, put_option(to, INTERFACE_RESOLUTION, &nanoseconds, 1));
}

uint8_t *
format_totals(uint8_t *to, enum format format, uint32_t interface,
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
format_record_size(const uint8_t *from, enum format format)
{
	uint32_t header[3];

	memcpy(header, from, sizeof(header));
	return format == FORMAT_PCAP ? 16 + header[2] : header[1];
}
