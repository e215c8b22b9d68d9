/* SPDX-License-Identifier: BSD-3-Clause */

/* The checks that need a switch's ports all together: wires, static addresses and tunnels. */
#include "mirroring.h"
#include "model.h"
#include "ports/bond/bond.h"

const struct vn_port_spec *model_rival;

static int
claim_wire(const struct vn_port_spec **partner, const struct vn_port_spec *end,
	   const struct vn_port_spec *other, const struct vn_port_spec *naming)
{
	model_rival = *partner ?: other;
	if (*partner && *partner != other)
		return vn_bad_key(naming->section, "xconnect",
				  "%s would be wired to both %s and %s: keep one xconnect=",
				  end->name, (*partner)->name, other->name);
	*partner = other;
	return 0;
}

static int
validate_wires(const struct vn_specs *specs)
{
	const struct vn_port_spec *partners[VN_MAX_PORTS] = {0};
	int ret = 0;

	for (unsigned int i = 0; ret == 0 && i < specs->count; i++) {
		const struct vn_port_spec *spec = specs->spec[i];
		const char *wanted = spec_keys(spec)->xconnect;

		for (unsigned int n = 0; wanted && n < specs->count; n++) {
			const struct vn_port_spec *other = specs->spec[n];

			if (strcmp(wanted, other->identity) != 0)
				continue;
			model_rival = other;
			if (other == spec)
				return vn_bad_key(
					spec->section, "xconnect",
					"%s is wired to itself: name another port in xconnect=",
					spec->name);
			if (other->bond)
				return vn_bad_key(
					spec->section, "xconnect",
					"%s is a member of a bond: use xconnect=bond:%.64s",
					other->name, other->bond);
			if (spec_keys(spec)->isolated && spec_keys(other)->isolated)
				return vn_bad_key(
					spec->section, "xconnect isolated",
					"%s and %s are wired together and isolated from each other: drop one of those keys",
					spec->name, other->name);
			ret = claim_wire(&partners[i], spec, other, spec)
				      ?: claim_wire(&partners[n], other, spec, spec);
		}
	}
	return ret;
}

struct pin {
	uint64_t key;
	unsigned int owner;
};

static int
by_key_and_owner(const void *a, const void *b)
{
	const struct pin *left = a, *right = b;

	return (left->key > right->key) - (left->key < right->key)
		       ?: (int)(left->owner - right->owner);
}

static int
refuse_twins(const struct vn_port_spec *first, const struct vn_port_spec *second, uint64_t key)
{
	vn_error_raise(VN_INVALID, second->section, "static",
		       "%s and %s have the same static address in VLAN %u: give it to one",
		       first->name, second->name, fdb_vlan(key));
	model_rival = first;
	vn_section_locate(first->section, "static");
	return -VN_INVALID;
}

static int
validate_statics(const struct vn_specs *specs)
{
	struct pin *pins = malloc((specs->count + 1UL) * MAX_STATIC_MACS * sizeof(*pins));
	size_t count = 0;
	int ret = 0;

	if (!pins)
		return vn_no_memory();
	for (unsigned int owner = 0; owner < specs->count; owner++) {
		const struct port_keys *keys = specs->spec[owner]->keys;
		const uint16_t untagged = keys->macs.count > 0 ? port_keys_untagged(keys) : NO_VLAN;

		for (unsigned int i = 0; i < keys->macs.count; i++)
			pins[count++] = (struct pin){port_keys_static(keys, i, untagged), owner};
	}
	qsort(pins, count, sizeof(*pins), by_key_and_owner);
	for (size_t i = 1; ret == 0 && i < count; i++)
		if (pins[i - 1].key == pins[i].key && pins[i - 1].owner != pins[i].owner)
			ret = refuse_twins(specs->spec[pins[i - 1].owner],
					   specs->spec[pins[i].owner], pins[i].key);
	free(pins);
	return ret;
}

static bool
is_wired(const struct vn_port_spec *spec, const struct vn_specs *specs)
{
	bool wired = spec_keys(spec)->xconnect;

	FOREACH_SPEC (other, specs)
		wired |= spec_keys(other)->xconnect &&
			 strcmp(spec_keys(other)->xconnect, spec->identity) == 0;
	return wired;
}

static int
validate_tunnel(const struct vn_port_spec *spec, const struct vn_port_spec *host,
		const struct vn_port_spec **of_vlan)
{
	const uint16_t vlan = port_keys_untagged(spec_keys(spec));

	if (!spec_keys(spec)->vlan.given || spec_keys(spec)->trunk.given)
		return vn_bad_key(spec->section, "trunk",
				  "%s carries one VLAN: give it vlan=, and no trunk=", spec->name);
	model_rival = of_vlan[vlan] ?: host;
	if (vlan == port_keys_untagged(spec_keys(host)))
		return vn_bad_key(
			spec->section, "vlan",
			"%s would carry VLAN %u, which is %s's and so its own underlay: give it the tenants' VLAN",
			spec->name, vlan, host->name);
	if (of_vlan[vlan])
		return vn_bad_key(spec->section, "vlan",
				  "%s and %s are both in VLAN %u: give a VLAN one VNI",
				  of_vlan[vlan]->name, spec->name, vlan);
	of_vlan[vlan] = spec;
	return 0;
}

static int
validate_tunnels(const struct vn_specs *specs)
{
	const struct vn_port_spec *host = NULL, *of_vlan[VLAN_COUNT] = {0};
	int ret = 0;

	FOREACH_SPEC (spec, specs)
		host = spec->type->traits.local ? spec : host;
	FOREACH_SPEC (spec, specs) {
		if (ret < 0 || !spec->type->traits.is_tunnel)
			continue;
		if (!host)
			return vn_bad_key(
				spec->section, "",
				"%s needs the switch's kernel interface for its underlay: start with --kni",
				spec->name);
		if (port_keys_untagged(spec_keys(host)) == NO_VLAN)
			return vn_bad_key(
				host->section, "trunk",
				"%s has only tagged VLANs, and is the underlay of %s: give it vlan= too",
				host->name, spec->name);
		ret = is_wired(spec, specs) ? 0 : validate_tunnel(spec, host, of_vlan);
	}
	return ret;
}

int
model_validate(const struct vn_specs *specs)
{
	int ret = 0;

	model_rival = NULL;
	for (unsigned int i = 0; ret == 0 && i < specs->count; i++) {
		const struct vn_port_spec *spec = specs->spec[i];

		if (!spec->port)
			ret = mirroring_validate(spec) ?: port_keys_validate(spec);
	}
	return ret ?: validate_statics(specs) ?: validate_wires(specs) ?: vn_bonds_validate(specs) ?: validate_tunnels(specs);
}
