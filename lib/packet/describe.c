/* SPDX-License-Identifier: BSD-3-Clause */
#include <arpa/inet.h>
#include <linux/if_ether.h>

#include "bytes.h"
#include "packet.h"
#include "util/text.h"

#define TAG_LEN 4

/* "port" may be NULL. */
static void
print_end(FILE *line, bool ipv6, const uint8_t *address, const uint8_t *port)
{
	char text[INET6_ADDRSTRLEN];
	struct in6_addr aligned;

	memcpy(&aligned, address, ipv6 ? 16 : 4);
	fputs(inet_ntop(ipv6 ? AF_INET6 : AF_INET, &aligned, text, sizeof(text)), line);
	if (port)
		fprintf(line, ".%u", vn_get16(port));
}

static void
print_tcp(FILE *line, const uint8_t *tcp)
{
	static const char letters[] = "FSRP.UEW";
	const uint8_t flags = tcp[VN_TCP_FLAGS_OFFSET];

	fputs(flags ? "Flags [" : "Flags [none", line);
	for (unsigned int bit = 0; bit < 8; bit++)
		if (flags >> bit & 1)
			fputc(letters[bit], line);
	fprintf(line, "], seq %u", vn_get32(tcp + 4));
	if (flags & 0x10)
		fprintf(line, ", ack %u", vn_get32(tcp + 8));
	fprintf(line, ", win %u", vn_get16(tcp + 14));
}

static void
print_icmp(FILE *line, bool ipv6, const uint8_t *icmp)
{
	const bool request = icmp[0] == (ipv6 ? 128 : 8), reply = icmp[0] == (ipv6 ? 129 : 0);

	fputs(ipv6 ? "ICMP6, " : "ICMP ", line);
	if (request || reply)
		fprintf(line, "echo %s, id %u, seq %u", request ? "request" : "reply",
			vn_get16(icmp + 4), vn_get16(icmp + 6));
	else
		fprintf(line, "type %u, code %u", icmp[0], icmp[1]);
}

static void
print_ip(FILE *line, const struct vn_headers *headers, const uint8_t *frame, uint32_t visible)
{
	const bool ipv6 = headers->ipv6, ports = headers->l4_len > 0;
	const uint8_t *ip = frame + headers->l2_len, *l4 = ip + headers->l3_len;
	const bool later_fragment = !ipv6 && (vn_get16(ip + 6) & 0x1fff);
	const size_t end = vn_ip_end(headers, frame);

	fputs(ipv6 ? "IP6 " : "IP ", line);
	print_end(line, ipv6, ip + (ipv6 ? 8 : 12), ports ? l4 : NULL);
	fputs(" > ", line);
	print_end(line, ipv6, ip + (ipv6 ? 24 : 16), ports ? l4 + 2 : NULL);
	fputs(": ", line);
	if (ports && headers->protocol == IPPROTO_TCP)
		print_tcp(line, l4);
	else if (ports)
		fputs("UDP", line);
	else if (headers->protocol == (ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP) && !later_fragment &&
		 l4 + 8 <= frame + visible)
		print_icmp(line, ipv6, l4);
	else
		fprintf(line, "ip-proto-%u", headers->protocol);
	fprintf(line, ", length %zu",
		end > vn_headers_len(headers) ? end - vn_headers_len(headers) : 0);
}

static bool
print_arp(FILE *line, const uint8_t *arp)
{
	if (memcmp(arp, "\0\1\x08\0\6\4\0", 7) != 0 || (arp[7] != 1 && arp[7] != 2))
		return false;
	if (arp[7] == 1) {
		fputs("ARP, Request who-has ", line);
		print_end(line, false, arp + 24, NULL);
		fputs(" tell ", line);
		print_end(line, false, arp + 14, NULL);
	} else {
		fputs("ARP, Reply ", line);
		print_end(line, false, arp + 14, NULL);
		fputs(" is-at ", line);
		fprintf(line, VN_MAC_FORMAT, VN_MAC_BYTES(arp + 8));
	}
	return true;
}

static void
print_macs(FILE *line, const uint8_t *frame)
{
	fprintf(line, VN_MAC_FORMAT " > " VN_MAC_FORMAT ", ", VN_MAC_BYTES(frame + ETH_ALEN),
		VN_MAC_BYTES(frame));
}

static void
print_type(FILE *line, uint16_t type)
{
	const char *name = type == ETH_P_IP       ? "IPv4"
			   : type == ETH_P_IPV6   ? "IPv6"
			   : type == ETH_P_ARP    ? "ARP"
			   : type == ETH_P_8021Q  ? "802.1Q"
			   : type == ETH_P_8021AD ? "802.1Q-QinQ"
						  : "Unknown";

	if (type > ETH_DATA_LEN)
		fprintf(line, "ethertype %s (0x%04x)", name, type);
	else
		fputs("802.3", line);
}

/* How much of the Ethernet header is shown. */
enum detail {
	NO_MACS,
	MACS_IF_UNKNOWN,
	WHOLE_HEADER,
};

static void
describe(FILE *line, const uint8_t *frame, uint32_t visible, uint32_t len, enum detail detail)
{
	const size_t l2_len = vn_l2_len(frame, visible);
	struct vn_headers headers;

	if (l2_len == 0) {
		fprintf(line, "[|ether], length %u", len);
		return;
	}
	if (detail == WHOLE_HEADER) {
		print_macs(line, frame);
		print_type(line, vn_get16(frame + ETH_HLEN - 2));
		fprintf(line, ", length %u: ", len);
	}
	for (size_t at = ETH_HLEN; at < l2_len; at += TAG_LEN) {
		fprintf(line, "vlan %u, ", vn_get16(frame + at) & 0xfff);
		if (detail == WHOLE_HEADER)
			fprintf(line, "p %u, ", frame[at] >> 5);
	}

	const uint16_t type = vn_get16(frame + l2_len - 2);

	if (vn_headers_parse(&headers, frame, visible)) {
		print_ip(line, &headers, frame, visible);
	} else if (type == ETH_P_ARP && l2_len + VN_ARP_LEN <= visible &&
		   print_arp(line, frame + l2_len)) {
		fprintf(line, ", length %zu", len - l2_len);
	} else if (detail == WHOLE_HEADER && l2_len == ETH_HLEN) {
		fprintf(line, "payload of %zu bytes", len - l2_len);
	} else {
		if (detail == MACS_IF_UNKNOWN)
			print_macs(line, frame);
		if (type > ETH_DATA_LEN)
			fprintf(line, "ethertype 0x%04x, length %u", type, len);
		else
			fprintf(line, "802.3, length %u", len);
	}
}

void
vn_describe_frame(FILE *line, const uint8_t *frame, uint32_t visible, uint32_t len)
{
	describe(line, frame, visible, len, MACS_IF_UNKNOWN);
}

void
vn_describe_payload(FILE *line, const uint8_t *frame, uint32_t visible, uint32_t len)
{
	describe(line, frame, visible, len, NO_MACS);
}

void
vn_describe_link(FILE *line, const uint8_t *frame, uint32_t visible, uint32_t len)
{
	describe(line, frame, visible, len, WHOLE_HEADER);
}
