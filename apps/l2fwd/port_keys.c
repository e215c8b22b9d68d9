/* SPDX-License-Identifier: BSD-3-Clause */
#include "port_keys.h"

#include <ctype.h>

#include "vecring/core/config.h"

#define FIELD(name) offsetof(struct port_keys, name)
#define BLANKS " \t"

static const char *
scan_vlan(const char *text, unsigned long *vlan)
{
	char *end;

	text += strspn(text, BLANKS);
	*vlan = strtoul(text, &end, 10);
	return isdigit((unsigned char)*text) && *vlan < NO_VLAN ? end + strspn(end, BLANKS) : NULL;
}

static void
add_vlans(struct vlan_set *set, unsigned long first, unsigned long last)
{
	set->given = true;
	for (; first <= last; first++)
		set->bits[first / 64] |= 1ULL << first % 64;
}

static bool
parse_vlan(struct vn_value *value)
{
	unsigned long vlan;
	const char *end = scan_vlan(value->text, &vlan);

	if (!end || *end != '\0')
		return vn_reject(value, "use one VLAN from 1 to 4094, or 0 for none");
	*(struct vlan_set *)value->field = (struct vlan_set){0};
	add_vlans(value->field, vlan, vlan);
	return true;
}

static bool
parse_trunk(struct vn_value *value)
{
	unsigned long first = 1, last = NO_VLAN - 1;
	const char *end = "";

	if (strcasecmp(value->text, "all") != 0) {
		end = scan_vlan(value->text, &first);
		last = first;
		if (end && *end == '-')
			end = scan_vlan(end + 1, &last);
	}
	if (!end || *end != '\0' || first == 0 || last < first)
		return vn_reject(value, "use VLANs from 1 to 4094, such as 10,20-29, or all");
	add_vlans(value->field, first, last);
	return value->adds = true;
}

static bool
parse_static(struct vn_value *value)
{
	struct static_macs *macs = value->field;
	const char *at = strchrnul(value->text, '@'), *end = "";
	struct rte_ether_addr mac;
	unsigned long vlan = NO_VLAN;
	char text[32];

	snprintf(text, sizeof(text), "%.*s", (int)(at - value->text), value->text);
	if (*at == '@')
		end = scan_vlan(at + 1, &vlan);
	if (!end || *end != '\0' || !vecring_parse_mac(text, mac.addr_bytes) ||
	    !rte_is_valid_assigned_ether_addr(&mac))
		return vn_reject(value, "use one host's address, such as 02:00:00:00:00:01, "
					"with @VLAN after it for a tagged one");
	if (macs->count == MAX_STATIC_MACS)
		return vn_reject(value, "use at most %d on a port", MAX_STATIC_MACS);
	memcpy(macs->entry[macs->count].mac, &mac, sizeof(mac));
	macs->entry[macs->count++].vlan = vlan;
	return value->adds = true;
}

static bool
has_host_bits(const struct vn_prefix *prefix)
{
	for (unsigned int bit = prefix->len; bit < 8 * sizeof(prefix->bytes); bit++)
		if (prefix->bytes[bit / 8] & 0x80 >> bit % 8)
			return true;
	return false;
}

static bool
parse_ip(struct vn_value *value)
{
	struct prefixes *ips = value->field;

	if (ips->count == MAX_PREFIXES)
		return vn_reject(value, "use at most %d on a port", MAX_PREFIXES);
	if (!vn_scan_prefix(value->text, &ips->prefix[ips->count]))
		return vn_reject(value,
				 "use addresses or prefixes, such as 192.0.2.7,2001:db8::/64");
	/* As 'ip address' shows one host. Taken as written, it would admit all its neighbours. */
	if (has_host_bits(&ips->prefix[ips->count]))
		return vn_reject(
			value,
			"for this host alone, drop the /LENGTH; for the whole prefix, write its first address");
	ips->count++;
	return value->adds = true;
}

static bool
parse_rate(struct vn_value *value)
{
	const struct vn_rate *rate = value->field;

	if (vn_parse_rate(value) && rate->unit != VN_RATE_PERCENT)
		return true;
	return rate->unit == VN_RATE_FRAMES || rate->unit == VN_RATE_BITS
		       ? false
		       : vn_reject(value,
				   "use a number and a unit, such as 1000pps, 2Mpps or 500Mbps");
}

/* clang-format off */
const struct vn_option port_key_table[] = {
	{"vlan", 0, "ID", "for several VLANs, use trunk", parse_vlan, FIELD(vlan), 0, 0},
	{"trunk", 0, "LIST", NULL, parse_trunk, FIELD(trunk), 0, 0},
	{"uplink", 0, NULL, NULL, vn_parse_bool, FIELD(uplink), 0, 0},
	{"static", 0, "LIST", NULL, parse_static, FIELD(macs), 0, 0},
	{"check-source", 0, NULL, NULL, vn_parse_bool, FIELD(check_source), 0, 0},
	{"max-macs", 0, "N", NULL, vn_parse_number, FIELD(max_macs), 1, UINT32_MAX},
	{"mirror", 0, DIRECTION_CHOICES, NULL, vn_parse_choice, FIELD(mirror), 0, 0},
	{"disabled", 0, NULL, NULL, vn_parse_bool, FIELD(disabled), 0, 0},
	{"rate", 0, "RATE", NULL, parse_rate, FIELD(rate), 0, 0},
	{"flood-rate", 0, "RATE", NULL, parse_rate, FIELD(flood_rate), 0, 0},
	{"rate-burst", 0, "SECONDS", NULL, vn_parse_seconds, FIELD(rate_burst), VN_MS, 3600 * VN_SECOND},
	{"isolated", 0, NULL, NULL, vn_parse_bool, FIELD(isolated), 0, 0},
	{"bpdu-guard", 0, NULL, NULL, vn_parse_bool, FIELD(bpdu_guard), 0, 0},
	{"ip", 0, "LIST", NULL, parse_ip, FIELD(ips), 0, 0},
	{"allow", 0, "EXPRESSION", NULL, allow_parse, FIELD(allow), 0, 0},
	{"xconnect", 0, "PORT", "a port is wired to one other", vn_parse_text, FIELD(xconnect), 0, 0},
	{0},
};
/* clang-format on */

void
port_keys_free(void *fields)
{
	struct port_keys *keys = fields;

	vn_filter_free(keys->allow.filter);
	free(keys->xconnect);
}

struct rte_ether_addr
port_keys_peer_mac(const struct port_keys *keys)
{
	struct rte_ether_addr mac;

	memcpy(&mac, keys->macs.entry[0].mac, sizeof(mac));
	return mac;
}

void
port_keys_format_trunk(const struct port_keys *keys, char text[TRUNK_TEXT_SIZE])
{
	int len = 0;

	/* These need no search, and nearly every port is one or the other. */
	if (!keys->trunk.given) {
		sprintf(text, "%s", keys->vlan.given ? "" : "1-4094");
		return;
	}
	for (uint16_t first = 1, last; first < NO_VLAN; first = last + 1) {
		last = first;
		if (!port_keys_tagged(keys, first))
			continue;
		while (port_keys_tagged(keys, last + 1))
			last++;
		len += sprintf(text + len, last > first ? "%s%u-%u" : "%s%u", len ? "," : "", first,
			       last);
	}
}

int
port_keys_refuse_switch_keys(const struct vn_port_spec *spec)
{
	const struct vn_section *section = spec->section;

	for (unsigned int i = 0; i < section->count; i++) {
		const struct vn_option *key = section->entries[i].option;

		if (key && key == vn_option_find(port_key_table, key->name) &&
		    key->offset != FIELD(mirror))
			return vn_bad_key(section, key->name,
					  "%s: %s is for a switch: add --mode switch", spec->name,
					  key->name);
	}
	return 0;
}

uint16_t
port_keys_untagged(const struct port_keys *keys)
{
	for (size_t i = 0; keys->vlan.given && i < RTE_DIM(keys->vlan.bits); i++)
		if (keys->vlan.bits[i])
			return 64 * i + __builtin_ctzll(keys->vlan.bits[i]);
	return keys->trunk.given ? NO_VLAN : 0;
}

/* A member's frames are judged as its bond's, and the bond's are mirrored at its members. */
static int
validate_bonding(const struct vn_port_spec *spec)
{
	VN_FOREACH_ENTRY (entry, spec->section) {
		const struct vn_option *key = vn_option_find(port_key_table, entry->key);

		if (key && spec->bond && key->offset != FIELD(mirror) &&
		    key->offset != FIELD(disabled))
			return vn_bad_key(
				spec->section, key->name,
				"%s is a member of a bond: give %s to bond:%.64s, and not to it",
				spec->name, key->name, spec->bond);
		if (key && spec->type->traits.is_bond && key->offset == FIELD(mirror))
			return vn_bad_key(spec->section, key->name,
					  "%s: give mirror to its members", spec->name);
	}
	return 0;
}

int
port_keys_validate(const struct vn_port_spec *spec)
{
	const struct port_keys *keys = spec->keys;
	const uint16_t untagged = port_keys_untagged(keys);

	if (keys->check_source && keys->macs.count == 0)
		return vn_bad_key(spec->section, "check-source",
				  "%s: check-source would drop every frame: list the addresses "
				  "that it may use with static=MAC",
				  spec->name);
	for (unsigned int i = 0; i < keys->macs.count; i++) {
		const uint16_t vlan = keys->macs.entry[i].vlan;

		if (vlan == NO_VLAN && untagged == NO_VLAN)
			return vn_bad_key(spec->section, "static",
					  "%s has only tagged VLANs: use static=MAC@VLAN",
					  spec->name);
		if (vlan != NO_VLAN && vlan != untagged &&
		    (vlan == 0 || !port_keys_tagged(keys, vlan)))
			return vn_bad_key(spec->section, "static",
					  "%s has a static address in VLAN %u, and is not in that "
					  "VLAN: add it to trunk, or correct the address",
					  spec->name, vlan);
	}
	return validate_bonding(spec);
}
