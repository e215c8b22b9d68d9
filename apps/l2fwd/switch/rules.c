/* SPDX-License-Identifier: BSD-3-Clause */

#include "rules.h"

#include "ports/bond/bond.h"

void
rules_survey(const struct vswitch *sw, struct survey *survey)
{
	*survey = (struct survey){.underlay_vlan = NO_VLAN};
	for (unsigned int id = 0; id < VN_MAX_PORTS; id++)
		survey->wires[id] = NO_PORT;
	FOREACH_MEMBER (member, sw) {
		const struct vn_port *port = member->port;
		const struct port_keys *keys = port_keys(port);
		const struct vn_port *other =
			keys->xconnect ? vn_port_of_identity(keys->xconnect) : NULL;

		if (other && sw->members[other->id]) {
			survey->wires[port->id] = other->id;
			survey->wires[other->id] = port->id;
		}
		if (port->spec->type->traits.local)
			survey->underlay_vlan = port_keys_untagged(keys);
		if (!port->spec->type->traits.is_tunnel) {
			survey->has_uplink |= keys->uplink;
			continue;
		}
		survey->has_tunnel = true;
		for (size_t i = 0; i < RTE_DIM(keys->vlan.bits); i++)
			survey->tunnelled.bits[i] |= keys->vlan.bits[i];
	}
}

/* The uplinks. A switch that has none takes its NICs, interfaces and bonds that are no tenant's. */
static bool
is_underlay(const struct survey *survey, const struct vn_port *port)
{
	const struct vn_port_traits *traits = &port->spec->type->traits;
	const struct port_keys *keys = port_keys(port);

	if (!survey->has_tunnel || traits->is_tunnel || traits->local || port->spec->bond)
		return false;
	if (survey->has_uplink)
		return keys->uplink;
	return (traits->on_a_wire || traits->is_bond) && !keys->check_source && !keys->isolated &&
	       !keys->bpdu_guard && keys->ips.count == 0 && !keys->allow.filter &&
	       (port_keys_untagged(keys) == survey->underlay_vlan ||
		port_keys_tagged(keys, survey->underlay_vlan));
}

/* An underlay port does not take a tunnel's VLAN unasked, or each frame would cross twice. */
static void
find_tagged(struct rules *rules, const struct survey *survey)
{
	const struct port_keys *keys = rules->keys;

	rules->tagged = keys->trunk;
	if (keys->trunk.given || keys->vlan.given)
		return;
	for (size_t i = 0; i < RTE_DIM(rules->tagged.bits); i++)
		rules->tagged.bits[i] =
			rules->kinds & KIND_UNDERLAY ? ~survey->tunnelled.bits[i] : UINT64_MAX;
	rules->tagged.bits[NO_VLAN / 64] &= ~(1ULL << NO_VLAN % 64);
}

static unsigned int
kinds_barred_to(unsigned int kinds)
{
	return (kinds & (KIND_UPLINK | KIND_ISOLATED)) | (kinds & KIND_UNDERLAY ? KIND_TUNNEL : 0) |
	       (kinds & KIND_TUNNEL ? KIND_TUNNEL | KIND_UNDERLAY : 0);
}

struct rules
rules_make(const struct vswitch *sw, const struct survey *survey, const struct vn_port *port)
{
	static uint64_t last_serial;
	const struct port_keys *keys = port_keys(port);
	const uint64_t burst = keys->rate_burst ?: DEFAULT_RATE_BURST;
	const unsigned int kinds = keys->uplink * KIND_UPLINK | keys->isolated * KIND_ISOLATED |
				   is_underlay(survey, port) * KIND_UNDERLAY |
				   port->spec->type->traits.is_tunnel * KIND_TUNNEL;
	struct vn_bond_member *in_bond = vn_bond_members[port->id];
	struct rules rules = {
		.keys = keys,
		.serial = ++last_serial,
		.kinds = kinds,
		.barred = &sw->of_kind[kinds_barred_to(kinds)],
		.untagged = port->spec->bond ? NO_VLAN : port_keys_untagged(keys),
		.max_macs = most_macs(sw, keys),
		.in_service = !keys->disabled && port->senders > 0,
		.wired = keys->xconnect || survey->wires[port->id] != NO_PORT,
		.wire = survey->wires[port->id],
		.in_bond = in_bond,
		.needs_mbufs = is_underlay(survey, in_bond ? in_bond->bond->port : port),
		.reads_deep = keys->ips.count > 0 || keys->allow.filter,
		.rate = policer_of(keys->rate, burst),
		.flood_rate = policer_of(keys->flood_rate, burst),
	};

	if (!port->spec->bond)
		find_tagged(&rules, survey);
	rules.checks_frames = rules.reads_deep || keys->bpdu_guard ||
			      (rules.wired && (keys->check_source || keys->flood_rate.unit));
	rules.screened = rules.checks_frames || rules.wired || keys->rate.unit || !rules.in_service;
	rules.relays = in_bond || (kinds & KIND_UNDERLAY);
	return rules;
}

bool
rules_differ(const struct rules *a, const struct rules *b)
{
	return a->keys != b->keys || a->wire != b->wire || a->in_bond != b->in_bond ||
	       a->kinds != b->kinds || a->needs_mbufs != b->needs_mbufs ||
	       memcmp(a->tagged.bits, b->tagged.bits, sizeof(a->tagged.bits)) != 0;
}
