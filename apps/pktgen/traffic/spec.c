/* SPDX-License-Identifier: BSD-3-Clause */

/* From what the user said about a stream to all that must be known. */
#include <ctype.h>
#include <netinet/tcp.h>

#include "packet/bytes.h"
#include "stream.h"

/* RFC 2544 and RFC 5180 set these aside for benchmarks, and port 9 discards. */
static const char *const default_ips[2][2] = {{"198.18.0.1", "198.19.0.1"},
					      {"2001:2::1", "2001:2:0:1::1"}};
#define DEFAULT_IPS 65534
#define SOURCE_PORT 49152
#define DESTINATION_PORT 9
#define DEFAULT_TTL 64

bool
spec_parse_vlans(struct vn_value *value)
{
	struct vlans *vlans = value->field;
	char copy[32], *at = copy;

	vn_copy_without_spaces(copy, sizeof(copy), value->text);
	*vlans = (struct vlans){.given = true};
	if (strcasecmp(copy, "none") == 0)
		return true;
	while (isdigit((unsigned char)*at) && vlans->count < RTE_DIM(vlans->id)) {
		const unsigned long id = strtoul(at, &at, 10);

		if (id > RTE_ETHER_MAX_VLAN_ID)
			break;
		vlans->id[vlans->count++] = id;
		if (*at == '\0')
			return true;
		at += *at == ',' || *at == '.';
	}
	return vn_reject(value, "use an ID from 0 to 4095, or OUTER,INNER for QinQ");
}

bool
spec_parse_choice(struct vn_value *value)
{
	struct choice *choice = value->field;

	choice->given = true;
	value->field = &choice->on;
	return vn_parse_bool(value);
}

bool
spec_parse_port(struct vn_value *value)
{
	return vn_parse_number(value) && ++*(uint64_t *)value->field;
}

static void
inherit(struct stream_spec *spec, const struct stream_spec *defaults)
{
	if (!spec->proto)
		spec->proto =
			defaults->proto
				?: spec->marks[TCP_FLAGS].count || defaults->marks[TCP_FLAGS].count
				   ? PROTO_TCP
				   : PROTO_UDP;
	if (!spec->flows)
		spec->flows = defaults->flows;
	if (!spec->ipv6.given)
		spec->ipv6 = defaults->ipv6;
	if (!spec->vlans.given)
		spec->vlans = defaults->vlans;
	if (!spec->sizes.count)
		spec->sizes = defaults->sizes;
	if (!spec->rate.unit)
		spec->rate = defaults->rate;
	for (unsigned int i = 0; i < FIELDS; i++)
		if (!spec->fields[i].given)
			spec->fields[i] = defaults->fields[i];
	for (unsigned int i = 0; i < MARKS; i++)
		if (!spec->marks[i].count)
			spec->marks[i] = defaults->marks[i];
	if (!spec->payload.given)
		spec->payload = defaults->payload;
}

static int
complete_ips(struct stream_spec *spec)
{
	if (!spec->ipv6.given)
		spec->ipv6.on = spec->fields[SRC_IP].size == 16 || spec->fields[DST_IP].size == 16;
	for (unsigned int i = SRC_IP; i <= DST_IP; i++) {
		struct field *field = &spec->fields[i];

		if (field->size == 0) {
			field_scan_ip(field, default_ips[spec->ipv6.on][i - SRC_IP]);
			field->count = field->random ? DEFAULT_IPS : 1;
		}
		if ((field->size == 16) != spec->ipv6.on)
			return spec_reject(spec, "src-ip dst-ip ipv6",
					   "IPv4 and IPv6 are mixed: make --src-ip, --dst-ip and "
					   "--ipv6 agree");
	}
	return 0;
}

static void
complete_others(struct stream_spec *spec)
{
	for (unsigned int i = SRC_PORT; i <= DST_PORT; i++) {
		struct field *field = &spec->fields[i];

		if (field->size != 0)
			continue;
		field->size = 2;
		field->count = field->random ? 65536 - IPPORT_RESERVED : 1;
		vn_put16(field->first, field->random   ? IPPORT_RESERVED
				       : i == SRC_PORT ? SOURCE_PORT
						       : DESTINATION_PORT);
	}
	/* A MAC that was not given waits for the ports to be known. */
	for (unsigned int i = SRC_MAC; i <= DST_MAC; i++)
		if (spec->fields[i].size == 0)
			spec->fields[i] = (struct field){spec->fields[i].given,
							 spec->fields[i].random,
							 6,
							 {0x02},
							 spec->fields[i].random ? 1ULL << 32 : 1};
}

/* Flags at the top of a file are for those of its streams that are TCP. */
static int
complete_marks(struct stream_spec *spec, bool own_flags)
{
	struct mark *marks = spec->marks;

	if (own_flags && spec->proto != PROTO_TCP)
		return spec_reject(spec, "tcp-flags proto", "only TCP has flags: use --proto tcp");
	if (spec->proto != PROTO_TCP)
		marks[TCP_FLAGS].count = 0;
	else if (!marks[TCP_FLAGS].count)
		marks[TCP_FLAGS] = mark_fixed(TH_ACK);
	if (!marks[TTL].count)
		marks[TTL] = mark_fixed(DEFAULT_TTL);
	if (marks[PRIORITY].count && spec->vlans.count == 0)
		return spec_reject(spec, "vlan-priority vlan",
				   "a priority is part of a tag: add --vlan ID, or --vlan 0");
	return 0;
}

static uint64_t
combinations(const struct stream_spec *spec)
{
	uint64_t count = 1;

	for (unsigned int i = 0; i < FIELDS; i++)
		if (__builtin_mul_overflow(count, spec->fields[i].count, &count))
			return UINT64_MAX;
	return count;
}

bool
spec_varies(const struct stream_spec *spec)
{
	return combinations(spec) > 1 ||
	       sizes_smallest(&spec->sizes) != sizes_largest(&spec->sizes);
}

/* With no range given, widen what the user left open, and by no more than is needed. */
static void
widen_for_flows(struct stream_spec *spec)
{
	static const enum field_id order[] = {SRC_PORT, SRC_IP, DST_IP};

	for (size_t i = spec->proto == PROTO_ICMP; i < RTE_DIM(order); i++) {
		struct field *field = &spec->fields[order[i]];
		const uint64_t most = order[i] == SRC_PORT ? 65536 - field_low(field) : DEFAULT_IPS;

		if (!field->given)
			field->count = RTE_MIN((spec->flows - 1) / combinations(spec) + 1, most);
	}
}

uint32_t
spec_min_size(const struct stream_spec *spec, bool stamped)
{
	const uint32_t size = RTE_ETHER_HDR_LEN + spec->vlans.count * RTE_VLAN_HLEN +
			      (spec->ipv6.on ? 40 : 20) + (spec->proto == PROTO_TCP ? 20 : 8) +
			      (stamped ? STAMP_SIZE : 0) + FCS;

	return RTE_MAX(size, (uint32_t)RTE_ETHER_MIN_LEN);
}

static int
complete_sizes(struct stream_spec *spec, bool stamped)
{
	const uint32_t least = spec_min_size(spec, stamped);
	struct sizes *sizes = &spec->sizes;

	if (sizes->count == 0)
		*sizes = sizes_fixed(least);
	if (sizes->imix)
		*sizes = sizes_imix(least);
	for (unsigned int i = 0; i < sizes->count; i++)
		if (sizes->item[i].imix)
			sizes->item[i].min = least;
	if (sizes_smallest(sizes) < least)
		return spec_reject(spec, "size",
				   "--size %u is too small for these headers%s: use at least %u",
				   sizes_smallest(sizes), stamped ? " and a stamp" : "", least);
	return 0;
}

int
spec_complete(struct stream_spec *spec, const struct stream_spec *defaults, bool stamped)
{
	const bool own_ports = spec->fields[SRC_PORT].given || spec->fields[DST_PORT].given;
	const bool own_flags = spec->marks[TCP_FLAGS].count > 0;

	inherit(spec, defaults);
	if (spec->proto == PROTO_ICMP && own_ports)
		return spec_reject(
			spec, "proto src-port dst-port",
			"ICMP has no ports: drop --src-port and --dst-port, or use --proto udp");
	if (spec->proto == PROTO_ICMP)
		spec->fields[SRC_PORT] = spec->fields[DST_PORT] = (struct field){0};
	if (complete_ips(spec) < 0 || complete_marks(spec, own_flags) < 0)
		return -VN_INVALID;
	complete_others(spec);
	if (spec->flows && combinations(spec) == 1)
		widen_for_flows(spec);
	if (spec->flows > combinations(spec))
		return spec_reject(spec, "flows",
				   "--flows %" PRIu64
				   " is more than the ranges hold: use at most %" PRIu64
				   ", or widen a range of addresses or ports",
				   spec->flows, combinations(spec));
	return complete_sizes(spec, stamped);
}

struct stream_spec
spec_reverse(const struct stream_spec *spec)
{
	struct stream_spec reversed = *spec;

	for (unsigned int i = 0; i < FIELDS; i++)
		reversed.fields[i] = spec->fields[i ^ 1];
	/* One fixed destination may well be a router's, and is not ours to send from. */
	if (reversed.fields[SRC_MAC].count == 1)
		reversed.fields[SRC_MAC].given = false;
	return reversed;
}
