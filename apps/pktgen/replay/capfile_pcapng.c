/* SPDX-License-Identifier: BSD-3-Clause */
#include <byteswap.h>
#include <string.h>

#include "capfile.h"

#define BYTE_ORDER_MAGIC 0x1a2b3c4dU
#define BLOCK_OVERHEAD 12 /* the type, and the length at each end */
#define NS_PER_SECOND 1000000000ULL

enum {
	SECTION_BLOCK = 0x0a0d0d0a,
	INTERFACE_BLOCK = 1,
	OLD_PACKET_BLOCK = 2,
	SIMPLE_PACKET_BLOCK = 3,
	PACKET_BLOCK = 6,
};

enum {
	OPTION_END = 0,
	OPTION_RESOLUTION = 9,
	OPTION_OFFSET = 14
};

static const char too_short[] = "a block is too short for what it holds";

/* A negative power of 10, or of 2 if the top bit is set. Returns 0 if it does not fit. */
static uint64_t
ticks_per_second(uint8_t resolution)
{
	uint64_t ticks = 1, base = resolution & 0x80 ? 2 : 10;

	for (int i = 0; i < (resolution & 0x7f); i++)
		if (__builtin_mul_overflow(ticks, base, &ticks))
			return 0;
	return ticks;
}

static int
read_interface(struct capfile *file, const uint8_t *body, size_t len)
{
	struct capfile_interface *interface = &file->interfaces[file->interface_count];

	if (len < 8)
		return capfile_fail(file, too_short);
	if (file->interface_count == CAPFILE_MAX_INTERFACES)
		return capfile_fail(file, "a section has over 1024 interfaces");
	*interface = (struct capfile_interface){
		.link_type = capfile_u16(file, body),
		.snap_length = capfile_u32(file, body + 4),
		.ticks_per_second = 1000000,
	};
	for (size_t at = 8; at + 4 <= len && capfile_u16(file, body + at) != OPTION_END;) {
		size_t code = capfile_u16(file, body + at), size = capfile_u16(file, body + at + 2);
		const uint8_t *value = body + at + 4;
		uint64_t seconds;

		at += 4 + (size + 3) / 4 * 4;
		if (at > len)
			return capfile_fail(file, too_short);
		if (code == OPTION_RESOLUTION && size == 1) {
			interface->ticks_per_second = ticks_per_second(*value);
		} else if (code == OPTION_OFFSET && size == sizeof(seconds)) {
			memcpy(&seconds, value, sizeof(seconds));
			interface->time_offset =
				(file->swapped ? bswap_64(seconds) : seconds) * NS_PER_SECOND;
		}
	}
	if (interface->ticks_per_second == 0)
		return capfile_fail(file, "an interface's time resolution is out of range");
	file->interface_count++;
	return 0;
}

static uint64_t
read_time(const struct capfile *file, const struct capfile_interface *interface, const uint8_t *at)
{
	unsigned __int128 ticks = (uint64_t)capfile_u32(file, at) << 32 | capfile_u32(file, at + 4);

	return (uint64_t)(ticks * NS_PER_SECOND / interface->ticks_per_second) +
	       interface->time_offset;
}

static int
read_packet(struct capfile *file, uint32_t type, const uint8_t *body, size_t len,
	    struct capfile_record *record)
{
	const size_t header = type == SIMPLE_PACKET_BLOCK ? 4 : 20;
	uint32_t index = 0;

	if (len < header)
		return capfile_fail(file, too_short);
	if (type != SIMPLE_PACKET_BLOCK)
		index = type == PACKET_BLOCK ? capfile_u32(file, body) : capfile_u16(file, body);
	if (index >= file->interface_count)
		return capfile_fail(file, "a frame names an interface that the file lacks");

	const struct capfile_interface *interface = &file->interfaces[index];

	record->data = body + header;
	record->len = capfile_u32(file, body + header - 4);
	record->link_type = interface->link_type;
	if (type != SIMPLE_PACKET_BLOCK) {
		record->stored_len = capfile_u32(file, body + 12);
		file->last_time = read_time(file, interface, body + 4);
	} else if (interface->snap_length != 0 && interface->snap_length < record->len) {
		record->stored_len = interface->snap_length;
	} else {
		record->stored_len = record->len;
	}
	record->untimed = type == SIMPLE_PACKET_BLOCK;
	record->time = file->last_time;
	return record->stored_len <= len - header ? 1 : capfile_fail(file, too_short);
}

/* Each section has its own byte order and interfaces. */
static int
begin_section(struct capfile *file, const uint8_t *block)
{
	if (capfile_u32(file, block + 8) != BYTE_ORDER_MAGIC)
		file->swapped = !file->swapped;
	if (capfile_u32(file, block + 8) != BYTE_ORDER_MAGIC)
		return capfile_fail(file, "a section header is damaged");
	file->interface_count = 0;
	return 0;
}

static int
next_record(struct capfile *file, struct capfile_record *record)
{
	int ret = 0;

	while (ret == 0) {
		const uint8_t *block = capfile_peek(file, BLOCK_OVERHEAD);

		if (!block)
			return file->problem ? -1 : 0;

		uint32_t type = capfile_u32(file, block);

		if (type == SECTION_BLOCK && begin_section(file, block) < 0)
			return -1;

		uint32_t size = capfile_u32(file, block + 4);

		if (size < BLOCK_OVERHEAD || size % 4 != 0)
			return capfile_fail(file, "a block has an impossible length");
		block = capfile_peek(file, size);
		if (!block)
			return -1;
		if (capfile_u32(file, block + size - 4) != size)
			return capfile_fail(file, "a block's two lengths differ");

		if (type == INTERFACE_BLOCK)
			ret = read_interface(file, block + 8, size - BLOCK_OVERHEAD);
		else if (type == PACKET_BLOCK || type == SIMPLE_PACKET_BLOCK ||
			 type == OLD_PACKET_BLOCK)
			ret = read_packet(file, type, block + 8, size - BLOCK_OVERHEAD, record);
		if (ret >= 0)
			file->position += size;
	}
	return ret;
}

int
capfile_start_pcapng(struct capfile *file, const uint8_t *magic)
{
	if (capfile_u32(file, magic) != SECTION_BLOCK)
		return 0;
	file->next = next_record;
	return 1;
}
