/* SPDX-License-Identifier: BSD-3-Clause */

/* Captures that lack an Ethernet header. */
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if_arp.h>

#include "packet/bytes.h"
#include "replay.h"

enum {
	OLD_RAW = 12,
	OPENBSD_RAW = 14,
	RAW = 101,
	COOKED = 113,
	IPV4 = 228,
	IPV6 = 229,
	COOKED_2 = 276,
};

struct origin {
	size_t header_len;
	uint16_t type;
	bool broadcast;
	const uint8_t *source; /* or NULL */
};

static bool
is_raw(uint32_t link_type)
{
	return link_type == OLD_RAW || link_type == OPENBSD_RAW || link_type == RAW ||
	       link_type == IPV4 || link_type == IPV6;
}

bool
link_type_can_be_sent(uint32_t link_type)
{
	return link_type == CAPFILE_ETHERNET || link_type == COOKED || link_type == COOKED_2 ||
	       is_raw(link_type);
}

static bool
read_cooked(const struct capfile_record *record, struct origin *origin)
{
	const bool old = record->link_type == COOKED;
	const uint8_t *header = record->data;

	origin->header_len = old ? 16 : 20;
	if (record->stored_len < origin->header_len)
		return false;

	const uint16_t device = vn_get16(header + (old ? 2 : 8));

	origin->type = vn_get16(header + (old ? 14 : 0));
	origin->broadcast = header[old ? 1 : 10] == PACKET_BROADCAST;
	if (header[old ? 5 : 11] == ETH_ALEN)
		origin->source = header + (old ? 6 : 12);
	if (device != ARPHRD_ETHER || origin->type != ETH_P_802_2)
		return origin->type >= ETH_P_802_3_MIN;
	/* LLC follows a length, in place of a type. */
	origin->type = record->stored_len - origin->header_len;
	return record->stored_len - origin->header_len <= ETH_DATA_LEN;
}

static bool
read_raw(const struct capfile_record *record, struct origin *origin)
{
	const unsigned int version = record->stored_len > 0 ? record->data[0] >> 4 : 0;

	origin->type = version == 4 ? ETH_P_IP : ETH_P_IPV6;
	return version == 4 || version == 6;
}

bool
link_type_convert(struct replay *replay, struct capfile_record *record)
{
	uint8_t *frame = replay->converted;
	struct origin origin = {0};

	if (!(is_raw(record->link_type) ? read_raw : read_cooked)(record, &origin))
		return false;
	memcpy(frame, replay->macs, sizeof(replay->macs));
	if (origin.broadcast)
		memset(frame, 0xff, ETH_ALEN);
	/* The loopback device has an address of zeros. */
	if (origin.source && !replay->source_given &&
	    memcmp(origin.source, "\0\0\0\0\0", ETH_ALEN) != 0)
		memcpy(frame + ETH_ALEN, origin.source, ETH_ALEN);
	vn_put16(frame + sizeof(replay->macs), origin.type);
	record->len = record->stored_len = ETH_HLEN + record->stored_len - origin.header_len;
	if (record->len <= sizeof(replay->converted))
		memcpy(frame + ETH_HLEN, record->data + origin.header_len, record->len - ETH_HLEN);
	record->data = frame;
	return true;
}
