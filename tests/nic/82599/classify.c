/* SPDX-License-Identifier: BSD-3-Clause */

/* What the NIC makes of a frame: whether it is wanted, its type, its checksums and its queue. */
#include <netinet/in.h>

#include "model.h"

#define IPV4_HEADER 20
#define IPV6_HEADER 40

/* What it finds behind at most one 802.1Q tag. */
struct packet {
	const uint8_t *addresses, *l4; /* "l4" is NULL unless it is whole TCP or UDP */
	uint32_t address_len, l4_len;
	uint8_t protocol;
};

bool
filter_passes(const struct nic *nic, const uint8_t *frame)
{
	const uint32_t control = REG(nic, FCTRL), hash = frame[4] >> 4 | frame[5] << 4;

	if (control & (is_group(frame) ? FCTRL_MPE : FCTRL_UPE))
		return true;
	if (is_broadcast(frame))
		return control & FCTRL_BAM;
	if (is_group(frame) && (REG(nic, MCSTCTRL) & MCSTCTRL_MFE) &&
	    (REG(nic, MTA(hash / 32)) & BIT(hash % 32)))
		return true;
	for (unsigned int i = 0; i < nic->addresses; i++)
		if ((REG(nic, RAH(i)) & RAH_AV) && memcmp(&REG(nic, RAL(i)), frame, 6) == 0)
			return true;
	return false;
}

static void
find_l4(struct packet *packet, const uint8_t *l4, uint32_t len, const uint8_t *end)
{
	const uint32_t least = packet->protocol == IPPROTO_TCP ? 20 : 8;

	if ((packet->protocol == IPPROTO_TCP || packet->protocol == IPPROTO_UDP) && len >= least &&
	    len <= end - l4) {
		packet->l4 = l4;
		packet->l4_len = len;
	}
}

static struct packet
parse(struct class *class, const uint8_t *frame, uint32_t len)
{
	const uint8_t *ip = frame + ETHERNET_HEADER + (get16(frame + 12) == 0x8100 ? TAG : 0);
	const uint32_t header = (ip[0] & 15) * 4;
	struct packet packet = {0};

	if (get16(ip - 2) == 0x0800 && ip[0] >> 4 == 4 && header >= IPV4_HEADER &&
	    ip + header <= frame + len) {
		class->type = RXD_IPV4 | (header > IPV4_HEADER ? RXD_IPV4_OPTIONS : 0);
		class->status =
			RXD_IP_CHECKED | (ones_sum(ip, header, 0) != 0xffff ? RXD_IP_ERROR : 0);
		packet = (struct packet){.addresses = ip + 12, .address_len = 8, .protocol = ip[9]};
		if (!(get16(ip + 6) & 0x3fff))
			find_l4(&packet, ip + header, get16(ip + 2) - header, frame + len);
	} else if (get16(ip - 2) == 0x86dd && ip[0] >> 4 == 6) {
		class->type = RXD_IPV6;
		packet = (struct packet){.addresses = ip + 8, .address_len = 32, .protocol = ip[6]};
		find_l4(&packet, ip + IPV6_HEADER, get16(ip + 4), frame + len);
	}
	return packet;
}

/* By an erratum, a UDP datagram that has no checksum is called bad. */
static bool
l4_is_good(const struct packet *packet)
{
	const uint16_t pseudo =
		ones_sum(packet->addresses, packet->address_len, packet->protocol + packet->l4_len);

	return ones_sum(packet->l4, packet->l4_len, pseudo) == 0xffff &&
	       (packet->protocol == IPPROTO_TCP || get16(packet->l4 + 6) != 0);
}

/* Toeplitz: each set bit of the input adds the 32 bits of the key that start at its position. */
void
rss_load_key(struct nic *nic)
{
	const uint8_t *key = (const uint8_t *)&REG(nic, RSSRK);

	for (size_t at = 0; at < sizeof(nic->toeplitz) / sizeof(nic->toeplitz[0]); at++) {
		uint64_t window = 0;

		for (size_t i = 0; i < 5; i++)
			window = window << 8 | key[at + i];
		for (unsigned int byte = 1; byte < 256; byte++)
			nic->toeplitz[at][byte] = nic->toeplitz[at][byte & (byte - 1)] ^
						  window >> (1 + __builtin_ctz(byte));
	}
}

static void
spread(const struct nic *nic, struct class *class, const struct packet *packet)
{
	/* By IP version, for addresses alone, TCP and UDP: its bit in MRQC, and its RSS type. */
	static const struct kind {
		uint32_t enabled, type;
	} kinds[2][3] = {{{MRQC_IPV4, 2}, {MRQC_IPV4_TCP, 1}, {MRQC_IPV4_UDP, 7}},
			 {{MRQC_IPV6, 5}, {MRQC_IPV6_TCP, 3}, {MRQC_IPV6_UDP, 8}}};
	const struct kind *plain = kinds[packet->address_len == 32];
	const struct kind *kind = plain + (!packet->l4                       ? 0
					   : packet->protocol == IPPROTO_TCP ? 1
									     : 2);
	uint32_t hash = 0;

	if (!(REG(nic, MRQC) & kind->enabled))
		kind = plain;
	if (!(REG(nic, MRQC) & kind->enabled))
		return;
	for (uint32_t i = 0; i < packet->address_len; i++)
		hash ^= nic->toeplitz[i][packet->addresses[i]];
	for (uint32_t i = 0; kind != plain && packet->l4 && i < 4; i++)
		hash ^= nic->toeplitz[packet->address_len + i][packet->l4[i]];
	class->type |= (uint64_t)hash << 32 | kind->type;
	class->queue = ((const uint8_t *)&REG(nic, RETA))[hash % RETA_SIZE] % QUEUES;
}

struct class classify(const struct nic *nic, const uint8_t *frame, uint32_t len)
{
	struct class class = {0};
	const struct packet packet = parse(&class, frame, len);

	if (packet.l4) {
		class.type |= packet.protocol == IPPROTO_TCP ? RXD_TCP : RXD_UDP;
		class.status |= RXD_L4_CHECKED | (l4_is_good(&packet) ? 0 : RXD_L4_ERROR);
	}
	if (packet.addresses && (REG(nic, MRQC) & MRQC_RSSEN))
		spread(nic, &class, &packet);
	return class;
}
