/* SPDX-License-Identifier: BSD-3-Clause */
#include "link_type.h"

#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if_arp.h>
#include <sys/param.h>

#include "packet/bytes.h"

enum {
	BSD_LOOPBACK = 0,
	OLD_RAW = 12,
	OPENBSD_RAW = 14,
	RAW = 101,
	OPENBSD_LOOPBACK = 108,
	COOKED = 113,
	IPV4 = 228,
	IPV6 = 229,
	COOKED_2 = 276,
};

#define LOOPBACK_HEADER 4

static bool
is_raw(uint32_t link_type)
{
	return link_type == OLD_RAW || link_type == OPENBSD_RAW || link_type == RAW ||
	       link_type == IPV4 || link_type == IPV6;
}

static bool
is_loopback(uint32_t link_type)
{
	return link_type == BSD_LOOPBACK || link_type == OPENBSD_LOOPBACK;
}

static bool
is_cooked(uint32_t link_type)
{
	return link_type == COOKED || link_type == COOKED_2;
}

bool
link_type_can_be_sent(uint32_t link_type)
{
	return link_type == CAPFILE_ETHERNET || is_cooked(link_type) || is_loopback(link_type) ||
	       is_raw(link_type);
}

static bool
read_cooked(const struct capfile_record *record, struct link_header *header)
{
	const bool old = record->link_type == COOKED;
	const uint8_t *data = record->data, *source = data + (old ? 6 : 12);

	header->len = old ? 16 : 20;
	if (record->stored_len < header->len)
		return false;

	const uint16_t device = vn_get16(data + (old ? 2 : 8));
	const uint32_t payload = MAX(record->len, record->stored_len) - header->len;

	header->type = vn_get16(data + (old ? 14 : 0));
	header->broadcast = data[old ? 1 : 10] == PACKET_BROADCAST;
	/* The loopback device has an address of zeros. */
	if (data[old ? 5 : 11] == ETH_ALEN && memcmp(source, "\0\0\0\0\0", ETH_ALEN) != 0)
		header->source = source;
	if (device != ARPHRD_ETHER || header->type != ETH_P_802_2)
		return header->type >= ETH_P_802_3_MIN;
	/* LLC follows a length, in place of a type. */
	header->type = payload;
	return payload <= ETH_DATA_LEN;
}

static bool
read_ip(const struct capfile_record *record, struct link_header *header)
{
	const unsigned int version =
		record->stored_len > header->len ? record->data[header->len] >> 4 : 0;

	header->type = version == 4 ? ETH_P_IP : ETH_P_IPV6;
	return version == 4 || version == 6;
}

/* The header is an address family in either byte order. Each system has its own for IPv6. */
static bool
read_loopback(const struct capfile_record *record, struct link_header *header)
{
	static const uint8_t ip_families[] = {2, 10, 23, 24, 26, 28, 30};

	header->len = LOOPBACK_HEADER;
	return read_ip(record, header) &&
	       memchr(ip_families, record->data[0] | record->data[3], sizeof(ip_families));
}

bool
link_type_read(const struct capfile_record *record, struct link_header *header)
{
	*header = (struct link_header){0};
	if (is_cooked(record->link_type))
		return read_cooked(record, header);
	if (is_loopback(record->link_type))
		return read_loopback(record, header);
	return is_raw(record->link_type) && read_ip(record, header);
}
