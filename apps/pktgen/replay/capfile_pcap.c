/* SPDX-License-Identifier: BSD-3-Clause */
#include <byteswap.h>

#include "capfile.h"

#define FILE_HEADER 24
#define HAS_FCS (1U << 26) /* in the link type, whose top 4 bits then count its 16-bit words */
#define NS_PER_SECOND 1000000000ULL

static const struct {
	uint32_t magic;
	uint32_t ticks_per_second;
	uint32_t record_header;
} variants[] = {
	{0xa1b2c3d4, 1000000, 16},
	{0xa1b23c4d, 1000000000, 16},
	{0xa1b2cd34, 1000000, 24}, /* "modified" pcap, from a patched Linux libpcap */
};

static int
next_record(struct capfile *file, struct capfile_record *record)
{
	const struct capfile_interface *interface = &file->interfaces[0];
	const uint8_t *header = capfile_peek(file, file->record_header);
	size_t size;

	if (!header)
		return file->problem ? -1 : 0;
	size = file->record_header + capfile_u32(file, header + 8);
	header = capfile_peek(file, size);
	if (!header)
		return -1;
	*record = (struct capfile_record){
		.data = header + file->record_header,
		.stored_len = size - file->record_header,
		.len = capfile_u32(file, header + 12),
		.link_type = interface->link_type,
		.time = capfile_u32(file, header) * NS_PER_SECOND +
			capfile_u32(file, header + 4) *
				(NS_PER_SECOND / interface->ticks_per_second),
	};
	capfile_drop_fcs(record, interface->fcs_len);
	file->position += size;
	return 1;
}

int
capfile_start_pcap(struct capfile *file, const uint8_t *magic)
{
	uint32_t found = capfile_u32(file, magic);

	for (size_t i = 0; i < sizeof(variants) / sizeof(variants[0]); i++) {
		if (found != variants[i].magic && found != bswap_32(variants[i].magic))
			continue;

		const uint8_t *header = capfile_peek(file, FILE_HEADER);

		if (!header)
			return -1;
		file->swapped = found != variants[i].magic;
		file->record_header = variants[i].record_header;
		found = capfile_u32(file, header + 20);
		file->interfaces[0].link_type = found & 0xffff;
		file->interfaces[0].fcs_len = found & HAS_FCS ? (found >> 28) * 2 : 0;
		file->interfaces[0].ticks_per_second = variants[i].ticks_per_second;
		file->position += FILE_HEADER;
		file->next = next_record;
		return 1;
	}
	return 0;
}
