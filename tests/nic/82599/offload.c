/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Checksums and TCP segmentation on transmit. The NIC adds up whatever is in the checksum fields,
 * so one that was not prepared leaves wrong, as it would on hardware.
 */
#include <endian.h>

#include "model.h"

#define TCP_FIN 0x01
#define TCP_PSH 0x08
#define TCP_CWR 0x80

static void
put16(uint8_t *at, uint16_t value)
{
	at[0] = value >> 8;
	at[1] = value;
}

uint16_t
ones_sum(const uint8_t *bytes, size_t len, uint64_t sum)
{
	uint32_t word;
	size_t at = 0;

	for (; at + sizeof(word) <= len; at += sizeof(word)) {
		memcpy(&word, bytes + at, sizeof(word));
		sum += be32toh(word);
	}
	for (; at < len; at++)
		sum += bytes[at] << (at % 2 ? 0 : 8);
	return sum ? (sum - 1) % 0xffff + 1 : 0;
}

static void
finish(const struct offload *offload, uint8_t *frame, uint32_t len, uint32_t added)
{
	const uint32_t start = offload->l2_len + offload->l3_len, field = offload->tcp ? 16 : 6;
	uint8_t *ip = frame + offload->l2_len;

	if (offload->l2_len < ETHERNET_HEADER || offload->l3_len < 20 ||
	    start + (offload->l4_checksum ? field + 2 : 0) > len)
		model_fail("headers of %u and %u bytes do not suit a frame of %u", offload->l2_len,
			   offload->l3_len, len);
	if (offload->ip_checksum)
		put16(ip + 10, ~ones_sum(ip, offload->l3_len, 0));
	if (offload->l4_checksum) {
		const uint16_t checksum = ~ones_sum(frame + start, len - start, added);

		put16(frame + start + field, checksum == 0 && !offload->tcp ? 0xffff : checksum);
	}
}

void
offload_checksums(const struct offload *offload, uint8_t *frame, uint32_t len)
{
	finish(offload, frame, len, 0);
}

uint32_t
offload_segment(const struct offload *offload, const uint8_t *large, uint32_t len, uint32_t number,
		uint8_t *segment)
{
	const uint32_t headers = offload->l2_len + offload->l3_len + offload->l4_len;
	const uint32_t before = number * offload->segment_size;
	uint8_t *ip = segment + offload->l2_len, *tcp = ip + offload->l3_len;

	if (offload->segment_size == 0 || headers + offload->segment_size > LONGEST_FRAME)
		model_fail("a segment size of %u", offload->segment_size);
	if (headers + before >= len)
		return 0;

	const uint32_t payload = MIN(len - headers - before, offload->segment_size);

	memcpy(segment, large, headers);
	memcpy(segment + headers, large + headers + before, payload);
	if (offload->ipv4) {
		put16(ip + 2, offload->l3_len + offload->l4_len + payload);
		put16(ip + 4, get16(ip + 4) + number);
	} else {
		put16(ip + 4, offload->l3_len - 40 + offload->l4_len + payload);
	}

	const uint32_t sequence = ((uint32_t)get16(tcp + 4) << 16 | get16(tcp + 6)) + before;

	put16(tcp + 4, sequence >> 16);
	put16(tcp + 6, sequence);
	if (number > 0)
		tcp[13] &= ~TCP_CWR;
	if (headers + before + payload < len)
		tcp[13] &= ~(TCP_FIN | TCP_PSH);
	/* The driver leaves the length out of the pseudo-header, since each segment has its own. */
	finish(offload, segment, headers + payload, offload->l4_len + payload);
	return headers + payload;
}
