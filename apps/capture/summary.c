/* SPDX-License-Identifier: BSD-3-Clause */

/* One line for each frame, on stdout. */
#include "capture.h"
#include "packet/bytes.h"
#include "packet/packet.h"

#define BATCH 4096 /* bytes; a pipe takes so many whole */
#define LINE 512

/* Give a packet of another kind an Ethernet header, if only to describe what follows it. */
static void
describe_other(FILE *line, uint16_t link_type, const struct record *record, const uint8_t *packet)
{
	const uint32_t header_len = link_type == LINKTYPE_LINUX_SLL ? 16 : 0;
	uint8_t frame[LINE] = {0};

	if (link_type == LINKTYPE_RADIOTAP || record->stored_len <= header_len) {
		fprintf(line, "length %u", record->len);
		return;
	}
	const uint32_t len =
		RTE_MIN(record->stored_len - header_len, sizeof(frame) - RTE_ETHER_HDR_LEN);

	vn_put16(frame + offsetof(struct rte_ether_hdr, ether_type),
		 header_len            ? vn_get16(packet + header_len - 2)
		 : packet[0] >> 4 == 6 ? RTE_ETHER_TYPE_IPV6
				       : RTE_ETHER_TYPE_IPV4);
	memcpy(frame + RTE_ETHER_HDR_LEN, packet + header_len, len);
	vn_describe_payload(line, frame, RTE_ETHER_HDR_LEN + len, record->len);
}

static void
print_line(FILE *line, const struct capture *capture, const struct record *record,
	   const uint8_t *frame)
{
	const time_t seconds = (time_t)(record->time / VN_SECOND);
	char name[INTERFACE_NAME_SIZE];
	struct tm local;

	localtime_r(&seconds, &local);
	fprintf(line, "%02d:%02d:%02d.%06u ", local.tm_hour, local.tm_min, local.tm_sec,
		(unsigned int)(record->time % VN_SECOND / VN_US));
	if (vn_port_count > 1 || record->direction) {
		interfaces_name(&capture->interfaces, record->interface, name);
		fprintf(line, "%s %s", name,
			!record->direction             ? ""
			: record->direction == INBOUND ? "In "
						       : "Out ");
	}
	if (interfaces_link_type(record->interface) == LINKTYPE_ETHERNET)
		(capture->link_headers ? vn_describe_link : vn_describe_frame)(
			line, frame, record->stored_len, record->len);
	else
		describe_other(line, interfaces_link_type(record->interface), record, frame);
	fputc('\n', line);
}

int
summary_print(struct capture *capture, const struct chunk *chunk, uint32_t *printed)
{
	struct sink *sink = &capture->files.sink;
	char text[BATCH];
	FILE *lines = fmemopen(text, sizeof(text), "w");
	int ret = lines ? 0 : vn_failure("out of memory");

	for (const uint8_t *data = chunk->start; ret == 0 && data < chunk->end && !vn_hurrying();) {
		const uint8_t *first = data;
		uint32_t count = 0;

		rewind(lines);
		for (; data < chunk->end && ftell(lines) < BATCH - LINE; count++) {
			struct record record;
			const uint32_t size = vn_format_read_record(data, FORMAT_PCAPNG, &record);

			print_line(lines, capture, &record,
				   data + vn_format_frame_offset(FORMAT_PCAPNG));
			data += size;
		}
		fflush(lines);

		const size_t len = ftell(lines),
			     done = sink_write(sink, (uint8_t *)text, len, NULL);

		capture->chunks.backlog -= data - first;
		if (done == len) {
			*printed += count;
		} else {
			sink_fail(sink, done);
			ret = -VN_FAILED;
		}
	}
	if (lines)
		fclose(lines);
	return ret;
}
