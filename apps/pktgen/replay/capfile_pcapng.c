/* SPDX-License-Identifier: BSD-3-Clause */
#include <byteswap.h>
#include <string.h>
#include <sys/param.h>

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
	OPTION_FLAGS = 2, /* of a packet; the rest are of an interface */
	OPTION_RESOLUTION = 9,
	OPTION_FCS_LENGTH = 13,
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

struct option {
	uint16_t code, size;
	const uint8_t *value;
};

/* Read the option at "*at", and move on. Returns 1, 0 after the last, or -1 if it overruns. */
static int
next_option(const struct capfile *file, const uint8_t *body, size_t len, size_t *at,
	    struct option *option)
{
	if (*at + 4 > len || capfile_u16(file, body + *at) == OPTION_END)
		return 0;
	*option = (struct option){capfile_u16(file, body + *at), capfile_u16(file, body + *at + 2),
				  body + *at + 4};
	*at += 4 + (option->size + 3) / 4 * 4;
	return *at <= len ? 1 : -1;
}

static void
apply_option(const struct capfile *file, struct capfile_interface *interface, struct option option)
{
	uint64_t seconds;

	if (option.code == OPTION_RESOLUTION && option.size == 1) {
		interface->ticks_per_second = ticks_per_second(*option.value);
	} else if (option.code == OPTION_FCS_LENGTH && option.size == 1) {
		/* The format says bits, and gives an example in bytes. Writers follow either. */
		interface->fcs_len = *option.value < 8 ? *option.value : *option.value / 8;
	} else if (option.code == OPTION_OFFSET && option.size == sizeof(seconds)) {
		memcpy(&seconds, option.value, sizeof(seconds));
		interface->time_offset =
			(file->swapped ? bswap_64(seconds) : seconds) * NS_PER_SECOND;
	}
}

static int
read_interface(struct capfile *file, const uint8_t *body, size_t len)
{
	struct capfile_interface *interface = &file->interfaces[file->interface_count];
	struct option option;
	size_t at = 8;
	int ret;

	if (len < 8)
		return capfile_fail(file, too_short);
	if (file->interface_count == CAPFILE_MAX_INTERFACES)
		return capfile_fail(file, "a section has over 1024 interfaces");
	*interface = (struct capfile_interface){
		.link_type = capfile_u16(file, body),
		.snap_length = capfile_u32(file, body + 4),
		.ticks_per_second = 1000000,
	};
	while ((ret = next_option(file, body, len, &at, &option)) > 0)
		apply_option(file, interface, option);
	if (ret < 0)
		return capfile_fail(file, too_short);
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

/* A packet's own flags overrule its interface. 0 means that they do not say. */
static uint32_t
fcs_in_flags(const struct capfile *file, const uint8_t *body, size_t len, size_t at)
{
	struct option option;

	while (next_option(file, body, len, &at, &option) > 0)
		if (option.code == OPTION_FLAGS && option.size == sizeof(uint32_t))
			return capfile_u32(file, option.value) >> 5 & 0xf;
	return 0;
}

static int
read_packet(struct capfile *file, uint32_t type, const uint8_t *body, size_t len,
	    struct capfile_record *record)
{
	const size_t header = type == SIMPLE_PACKET_BLOCK ? 4 : 20;
	uint32_t index = 0, fcs_len = 0;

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
	if (record->stored_len > len - header)
		return capfile_fail(file, too_short);
	if (type != SIMPLE_PACKET_BLOCK)
		fcs_len = fcs_in_flags(file, body, len, header + (record->stored_len + 3) / 4 * 4);
	capfile_drop_fcs(record, fcs_len ?: interface->fcs_len);
	return 1;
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

static bool
is_packet(uint32_t type)
{
	return type == PACKET_BLOCK || type == SIMPLE_PACKET_BLOCK || type == OLD_PACKET_BLOCK;
}

/* Secrets and name tables can be larger than the buffer, so they pass through it in pieces. */
static bool
skip(struct capfile *file)
{
	while (file->to_skip > 0) {
		if (!capfile_peek(file, 1)) {
			if (!file->starved && !file->problem)
				file->problem = "the file is cut short";
			return false;
		}

		const size_t piece = MIN(file->to_skip, file->end - file->position);

		file->position += piece;
		file->to_skip -= piece;
	}
	return true;
}

static int
next_record(struct capfile *file, struct capfile_record *record)
{
	int ret = 0;

	while (ret == 0) {
		const uint8_t *block = skip(file) ? capfile_peek(file, BLOCK_OVERHEAD) : NULL;

		if (!block)
			return file->problem ? -1 : 0;

		uint32_t type = capfile_u32(file, block);

		if (type == SECTION_BLOCK && begin_section(file, block) < 0)
			return -1;

		uint32_t size = capfile_u32(file, block + 4);

		if (size < BLOCK_OVERHEAD || size % 4 != 0)
			return capfile_fail(file, "a block has an impossible length");
		if (size > CAPFILE_BUFFER && type != INTERFACE_BLOCK && !is_packet(type)) {
			file->to_skip = size;
			continue;
		}
		block = capfile_peek(file, size);
		if (!block)
			return -1;
		if (capfile_u32(file, block + size - 4) != size)
			return capfile_fail(file, "a block's two lengths differ");

		if (type == INTERFACE_BLOCK)
			ret = read_interface(file, block + 8, size - BLOCK_OVERHEAD);
		else if (is_packet(type))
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
