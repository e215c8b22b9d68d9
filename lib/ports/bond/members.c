/* SPDX-License-Identifier: BSD-3-Clause */

#include "bond.h"

struct vn_bond_member *vn_bond_members[VN_MAX_PORTS];

bool
vn_bond_has(const struct vn_port_spec *bond, const struct vn_port_spec *member)
{
	return member->bond && bond->type->traits.is_bond &&
	       strcmp(bond->name + strlen(VN_BOND_PREFIX), member->bond) == 0;
}

static int
validate_member(const struct vn_port_spec *member, const struct vn_specs *specs)
{
	unsigned int fellows = 0;
	bool found = false;

	if (member->type->traits.logical || member->type->traits.local)
		return vn_bad_key(member->section, "bond",
				  "%s cannot be in a bond: use NICs, kernel interfaces or links",
				  member->name);
	if (strncmp(member->bond, VN_BOND_PREFIX, strlen(VN_BOND_PREFIX)) == 0)
		return vn_bad_key(member->section, "bond", "%s has bond=%.64s: write bond=%.64s",
				  member->name, member->bond,
				  member->bond + strlen(VN_BOND_PREFIX));
	FOREACH_SPEC (other, specs) {
		found |= vn_bond_has(other, member);
		fellows += other->bond && strcmp(other->bond, member->bond) == 0;
	}
	if (!found)
		return vn_bad_key(member->section, "bond",
				  "%s has bond=%.64s, and there would be no port " VN_BOND_PREFIX
				  "%.64s: add a bond before its members, and delete it after them",
				  member->name, member->bond, member->bond);
	if (fellows > VN_MAX_BOND_MEMBERS)
		return vn_fail(VN_FULL, member->section, "bond",
			       VN_BOND_PREFIX "%s has too many members: use at most %d",
			       member->bond, VN_MAX_BOND_MEMBERS);
	return 0;
}

int
vn_bonds_validate(const struct vn_specs *specs)
{
	int ret = 0;

	FOREACH_SPEC (spec, specs) {
		bool has_members = vn_port_policy.switching;

		for (unsigned int i = 0; !has_members && i < specs->count; i++)
			has_members = vn_bond_has(spec, specs->spec[i]);
		if (ret == 0 && (spec->bond || spec->type->traits.is_bond) &&
		    !vn_port_policy.bonding)
			ret = vn_bad_key(
				spec->section, "bond",
				"%s: bonds are for vecnet-kni and for vecnet-l2fwd --mode switch: use one of those",
				spec->name);
		if (ret == 0 && spec->type->traits.is_bond && !has_members)
			ret = vn_bad_key(spec->section, "",
					 "%s has no members: give ports the key bond=%s",
					 spec->name, spec->name + strlen(VN_BOND_PREFIX));
		if (ret == 0 && spec->bond)
			ret = validate_member(spec, specs);
	}
	return ret;
}

static void
leave(struct vn_bond_member *member)
{
	vn_bond_release(member);
	vn_bond_members[member->port->id] = NULL;
	member->port = NULL;
}

void
vn_bond_leave(const struct vn_port *port)
{
	struct vn_bond *bond = vn_bond_of(port);

	if (vn_bond_members[port->id])
		leave(vn_bond_members[port->id]);
	for (unsigned int i = 0; bond && i < VN_MAX_BOND_MEMBERS; i++)
		if (bond->members[i].port)
			leave(&bond->members[i]);
}

/* Validating has made sure of a free place. */
static void
join(struct vn_bond *bond, struct vn_port *port)
{
	struct vn_bond_member *member = bond->members;

	while (member->port)
		member++;
	member->port = port;
	member->had_carrier = member->looped = false;
	vn_bond_members[port->id] = member;
}

void
vn_bonds_gather(void)
{
	VN_FOREACH_PORT (port) {
		struct vn_bond_member *member = vn_bond_members[port->id];

		if (member && !vn_bond_has(member->bond->port->spec, port->spec))
			leave(member);
	}
	VN_FOREACH_PORT (port) {
		if (!port->spec->bond || vn_bond_members[port->id] || !port->started ||
		    vn_port_waits(port))
			continue;
		VN_FOREACH_PORT (other)
			if (vn_bond_of(other) && vn_bond_has(other->spec, port->spec))
				join(vn_bond_of(other), port);
	}
}

void
vn_bond_fit(struct vn_port *port)
{
	uint64_t tx_offloads = UINT64_MAX;
	uint32_t mtu = UINT16_MAX;

	port->max_mtu = port->limits.mtu = port->limits.segments = UINT16_MAX;
	VN_FOREACH_PORT (member) {
		if (!vn_bond_has(port->spec, member->spec))
			continue;
		mtu = RTE_MIN(mtu, member->mtu);
		tx_offloads &= member->tx_offloads;
		port->max_mtu = RTE_MIN(port->max_mtu, member->max_mtu);
		port->limits.mtu = RTE_MIN(port->limits.mtu, member->limits.mtu);
		port->limits.segments = RTE_MIN(port->limits.segments, member->limits.segments);
		port->limits.one_tag |= member->limits.one_tag;
	}
	port->tx_offloads = tx_offloads;
	vn_port_set_mtu(port, mtu);
}

const char *
vn_bond_member_state(const struct vn_port *port)
{
	const struct vn_bond_member *member = vn_bond_members[port->id];

	if (!member || !member->had_carrier)
		return "down";
	if (member->distributing)
		return "active";
	if (!member->bond->speaks_lacp || member->bond->port->disabled)
		return "backup";
	if (!vn_lacp_has_partner(&member->lacp) || (member->lacp.actor.state & VN_LACP_EXPIRED))
		return "no partner";
	if (member->looped)
		return "looped";
	return member->collecting ? "negotiating" : "other partner";
}
