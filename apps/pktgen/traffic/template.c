/* SPDX-License-Identifier: BSD-3-Clause */

/* What all frames of a stream have in common, and the checksums of that. */
#include <netinet/icmp6.h>
#include <netinet/ip6.h>
#include <netinet/ip_icmp.h>
#include <netinet/udp.h>

#include "packet/bytes.h"
#include "random.h"
#include "stream.h"

#define SHORTEST_RUN 8

uint8_t *
put_tags(uint8_t *at, const struct vlans *vlans, uint16_t priority_bits)
{
	for (unsigned int i = 0; i < vlans->count; i++, at += RTE_VLAN_HLEN) {
		vn_put16(at, i + 1 < vlans->count ? RTE_ETHER_TYPE_QINQ : RTE_ETHER_TYPE_VLAN);
		vn_put16(at + 2, priority_bits | vlans->id[i]);
	}
	return at;
}

/* Lengths, checksums, addresses, ports and marks stay 0. */
static void
put_headers(struct stream *stream)
{
	const struct stream_spec *spec = &stream->spec;
	const bool ipv6 = spec->ipv6.on;
	const uint8_t protocol = spec->proto == PROTO_UDP   ? IPPROTO_UDP
				 : spec->proto == PROTO_TCP ? IPPROTO_TCP
				 : ipv6                     ? IPPROTO_ICMPV6
							    : IPPROTO_ICMP;
	uint8_t *ip, *l4;

	memset(stream->head, 0, sizeof(stream->head));
	ip = put_tags(stream->head + 2 * RTE_ETHER_ADDR_LEN, &spec->vlans, 0) + 2;
	vn_put16(ip - 2, ipv6 ? RTE_ETHER_TYPE_IPV6 : RTE_ETHER_TYPE_IPV4);
	stream->headers = (struct vn_headers){ip - stream->head, ipv6 ? 40 : 20,
					      protocol == IPPROTO_TCP ? 20 : 8, ipv6, protocol};
	if (ipv6)
		memcpy(ip, (uint8_t[]){0x60, [6] = protocol}, 7);
	else /* with "don't fragment", so that the ID need not vary */
		memcpy(ip, (uint8_t[]){0x45, [6] = 0x40, 0, 0, protocol}, 10);
	l4 = ip + stream->headers.l3_len;
	if (protocol == IPPROTO_TCP) /* no options, and the largest window */
		memcpy(l4 + 12, (uint8_t[]){0x50, 0, 0xff, 0xff}, 4);
	else if (protocol != IPPROTO_UDP)
		l4[0] = ipv6 ? ICMP6_ECHO_REQUEST : ICMP_ECHO;
}

static size_t
offset_of(const struct vn_headers *headers, enum field_id id)
{
	const size_t l4 = headers->l2_len + headers->l3_len, address = headers->ipv6 ? 16 : 4;
	const size_t offsets[FIELDS] = {[SRC_PORT] = l4,
					[DST_PORT] = l4 + 2,
					[SRC_IP] = l4 - 2 * address,
					[DST_IP] = l4 - address,
					[SRC_MAC] = RTE_ETHER_ADDR_LEN,
					[DST_MAC] = 0};

	return offsets[id];
}

static void
put_field(struct stream *stream, enum field_id id, uint64_t seed)
{
	const struct field *field = &stream->spec.fields[id];
	const size_t offset = offset_of(&stream->headers, id);
	const size_t fixed = field->size - (field->count > 1 ? field_width(field) : 0);
	const bool is_ip = id == SRC_IP || id == DST_IP;

	memcpy(stream->head + offset, field->first, fixed);
	if (field->count == 1)
		return;

	struct variable *variable = &stream->variables[stream->variable_count++];

	*variable = (struct variable){
		.offset = offset + fixed,
		.wide = field_width(field) == 4,
		.in_ip_sum = is_ip,
		.in_l4_sum = is_ip ? stream->headers.protocol != IPPROTO_ICMP : id < SRC_IP,
		.order = !field->random       ? IN_ORDER
			 : stream->spec.flows ? SHUFFLED
					      : FRESH,
		.first = field_low(field),
		.count = field->count,
		.key = random_mix(seed, id),
		.divisor = rte_reciprocal_value_u64(field->count),
	};
	if (variable->order != FRESH &&
	    (__builtin_mul_overflow(stream->flows, field->count, &stream->flows) ||
	     stream->flows > INT64_MAX))
		stream->flows = INT64_MAX;
}

static void
put_mark(struct stream *stream, enum mark_id id, uint64_t seed)
{
	const struct vn_headers *headers = &stream->headers;
	const uint16_t ip = headers->l2_len, l4 = ip + headers->l3_len;
	const bool ipv6 = headers->ipv6;
	const struct varying_mark places[MARKS] = {
		[DSCP] = {.offset = ip, .shift = ipv6 ? 6 : 2, .in_ip_sum = true},
		[PRIORITY] = {.offset = RTE_ETHER_HDR_LEN, .shift = 13},
		[TTL] = {.offset = ip + (ipv6 ? 6 : 8), .shift = ipv6 ? 0 : 8, .in_ip_sum = true},
		[TCP_FLAGS] = {.offset = l4 + VN_TCP_FLAGS_OFFSET - 1, .in_l4_sum = true},
	};
	struct varying_mark mark = places[id];
	uint8_t *word = stream->head + mark.offset;

	mark.values = &stream->spec.marks[id];
	mark.key = random_mix(seed, FIELDS + id);
	if (mark.values->count == 1)
		vn_put16(word, vn_get16(word) | mark.values->value[0] << mark.shift);
	else if (mark.values->count > 1)
		stream->marks[stream->mark_count++] = mark;
}

/* A group has a MAC of its own, whatever the gateway. */
static void
put_group_mac(struct stream *stream)
{
	const struct field *destination = &stream->spec.fields[DST_IP];
	const bool ipv6 = stream->headers.ipv6;
	const uint64_t last = field_low(destination) + destination->count - 1;

	stream->group_address = 0;
	if (stream->spec.fields[DST_MAC].given)
		return;
	if (destination->count == 1)
		vn_group_mac(stream->head, destination->first, ipv6);
	else if (ipv6 ? destination->first[0] == 0xff : last >= INADDR_UNSPEC_GROUP)
		stream->group_address = offset_of(&stream->headers, DST_IP);
}

static uint64_t
sum_of(const uint8_t *bytes, size_t len)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < len; i += 2)
		sum += vn_get16(bytes + i);
	return sum;
}

static void
add_up(struct stream *stream)
{
	const struct vn_headers *headers = &stream->headers;
	const size_t addresses = offset_of(headers, SRC_IP), l4 = offset_of(headers, SRC_PORT);

	stream->ip_sum = sum_of(stream->head + headers->l2_len, headers->l3_len);
	stream->l4_sum = sum_of(stream->head + l4, headers->l4_len);
	stream->length_in_l4_sum = headers->protocol == IPPROTO_UDP;
	if (headers->protocol != IPPROTO_ICMP) { /* which has no pseudo-header */
		stream->l4_sum +=
			sum_of(stream->head + addresses, l4 - addresses) + headers->protocol;
		stream->length_in_l4_sum++;
	}
}

static uint64_t
offload_flags(const struct stream *stream)
{
	const uint64_t enabled = stream->port->tx_offloads;
	const struct vn_headers *headers = &stream->headers;
	uint64_t flags = 0;

	if (!headers->ipv6 && (enabled & RTE_ETH_TX_OFFLOAD_IPV4_CKSUM))
		flags |= RTE_MBUF_F_TX_IP_CKSUM;
	if (headers->protocol == IPPROTO_UDP && (enabled & RTE_ETH_TX_OFFLOAD_UDP_CKSUM))
		flags |= RTE_MBUF_F_TX_UDP_CKSUM;
	if (headers->protocol == IPPROTO_TCP && (enabled & RTE_ETH_TX_OFFLOAD_TCP_CKSUM))
		flags |= RTE_MBUF_F_TX_TCP_CKSUM;
	return flags ? flags | (headers->ipv6 ? RTE_MBUF_F_TX_IPV6 : RTE_MBUF_F_TX_IPV4) : 0;
}

static struct places
find_places(const struct stream *stream)
{
	const struct vn_headers *headers = &stream->headers;
	const uint16_t ip = headers->l2_len, l4 = ip + headers->l3_len;
	const bool is_icmp = stream->spec.proto == PROTO_ICMP;
	struct places at = {.ip_length = ip + (headers->ipv6 ? offsetof(struct ip6_hdr, ip6_plen)
							     : offsetof(struct iphdr, tot_len))};

	if (headers->protocol == IPPROTO_UDP)
		at.udp_length = l4 + offsetof(struct udphdr, len);
	if (!headers->ipv6 && !(stream->offloads & RTE_MBUF_F_TX_IP_CKSUM))
		at.ip_checksum = ip + offsetof(struct iphdr, check);
	if (!(stream->offloads & RTE_MBUF_F_TX_L4_MASK))
		at.l4_checksum = l4 + (is_icmp ? offsetof(struct icmphdr, checksum)
					       : vn_checksum_offset(headers));
	return at;
}

static void
choose_method(struct stream *stream)
{
	bool in_runs = stream->cycle.count == 1 &&
		       (stream->variable_count == 0 || stream->variables->count >= SHORTEST_RUN);

	for (unsigned int i = 0; i < stream->variable_count; i++)
		in_runs &= stream->variables[i].order == IN_ORDER;
	stream->has_extras = stream->mark_count > 0 || stream->group_address || stream->payload;
	stream->method = in_runs && !stream->has_extras ? IN_RUNS : SINGLY;
	if (!spec_varies(&stream->spec) && !stream->stamped && !stream->has_extras) {
		stream->method = CONSTANT;
		stream_seal(stream);
	}
}

bool
stream_compile(struct stream *stream, uint64_t seed)
{
	seed = random_mix(seed, stream->id);
	if (!cycle_make(&stream->cycle, &stream->spec.sizes, seed))
		return false;
	put_headers(stream);
	stream->variable_count = stream->mark_count = 0;
	stream->flows = 1;
	for (enum field_id id = stream->spec.proto == PROTO_ICMP ? SRC_IP : SRC_PORT; id < FIELDS;
	     id++)
		put_field(stream, id, seed);
	if (stream->spec.flows)
		stream->flows = stream->spec.flows;
	for (enum mark_id id = 0; id < MARKS; id++)
		put_mark(stream, id, seed);
	put_group_mac(stream);
	add_up(stream);
	stream->offloads = offload_flags(stream);
	stream->at = find_places(stream);
	choose_method(stream);
	return true;
}
