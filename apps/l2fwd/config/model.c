/* SPDX-License-Identifier: BSD-3-Clause */
#include "model.h"

#include "config/edit.h"
#include "mirroring.h"
#include "port_options.h"
#include "ports/bond/bond.h"
#include "ports/types.h"

const struct vn_port_spec *model_rival;

static struct vn_specs implied;

void
model_of_ports(struct vn_specs *specs)
{
	specs->count = 0;
	VN_FOREACH_PORT (port)
		if (!port->send_only)
			specs->spec[specs->count++] = port->spec;
}

void
model_free(struct vn_specs *specs)
{
	FOREACH_SPEC (spec, specs)
		if (!spec->port)
			vn_port_spec_free(spec);
	specs->count = 0;
}

int
model_append(struct vn_specs *specs, struct vn_port_spec *spec)
{
	int ret;

	if (specs->count < VN_MAX_PORTS) {
		specs->spec[specs->count++] = spec;
		return 0;
	}
	ret = vn_fail(VN_FULL, NULL, "", VN_TOO_MANY_PORTS, spec->name, VN_MAX_PORTS);
	if (!spec->port)
		vn_port_spec_free(spec);
	return ret;
}

struct vn_port_spec *
model_find(const struct vn_specs *specs, const char *identity)
{
	FOREACH_SPEC (spec, specs)
		if (strcmp(spec->identity, identity) == 0)
			return spec;
	return NULL;
}

/* A spec that fails is freed, so its error must not point at it. */
static int
parse_or_free(struct vn_port_spec **result)
{
	const int ret = *result ? vn_port_parse(*result) : vn_no_memory();

	if (ret < 0) {
		vn_error_forget_section();
		vn_port_spec_free(*result);
		*result = NULL;
	}
	return ret;
}

int
model_parse(struct vn_port_spec **result, const char *text, const struct vn_schema *schema)
{
	if (strlen(text) >= VN_MAX_PORT_TEXT)
		return vn_bad_input("the port's text is too long: use under %d bytes",
				    VN_MAX_PORT_TEXT);
	*result = vn_port_spec_new(vn_section_of_port(text, "", (struct vn_location){0}), schema);
	if (*result)
		(*result)->added = true;
	return parse_or_free(result);
}

int
model_respecify(struct vn_port_spec **result, const struct vn_port_spec *like,
		struct vn_section *section)
{
	struct vn_port_spec *spec = *result = vn_port_spec_new(section, like->schema);
	char *text;
	int ret;

	if (spec) {
		spec->type = like->type;
		spec->number = like->number;
		spec->found = like->found;
		spec->added = like->added;
		spec->restored = like->restored;
	}
	ret = parse_or_free(result);
	if (ret < 0)
		return ret;
	memcpy(spec->identity, like->identity, sizeof(spec->identity));
	text = vn_section_text(section);
	if (text) {
		free(section->text);
		section->text = text;
	}
	return 0;
}

int
model_init(void)
{
	int ret = 0;

	VN_FOREACH_PORT (port) {
		struct vn_port_spec *spec;

		if (ret < 0 || !(port->spec->found || port->type->traits.local))
			continue;
		ret = model_respecify(&spec, port->spec, vn_section_copy(port->spec->section))
			      ?: model_append(&implied, spec);
	}
	return ret;
}

static int
append_implied(struct vn_specs *specs, bool found)
{
	int ret = 0;

	FOREACH_SPEC (like, &implied) {
		struct vn_port_spec *spec;

		if (ret < 0 || like->found != found)
			continue;
		if (model_find(specs, like->identity))
			return vn_bad_key(model_find(specs, like->identity)->section, "",
					  VN_IS_HOST_PORT, like->name, like->name);
		ret = model_respecify(&spec, like, vn_section_copy(like->section))
			      ?: model_append(specs, spec);
	}
	return ret;
}

static int
append_named(struct vn_specs *specs, const struct vn_section *section,
	     const struct vn_schema *schema)
{
	struct vn_section *copy = vn_section_copy(section);
	struct vn_port_spec *spec = vn_port_spec_new(copy, schema);
	int ret;

	/* At the start, the section itself has given its warnings. */
	if (spec)
		copy->is_copy = section->parsed;
	ret = parse_or_free(&spec) ?: model_append(specs, spec);
	if (ret < 0)
		return ret;
	specs->count--;
	ret = vn_port_identify(spec, specs);
	specs->count++;
	return ret;
}

/* Without -i, the EAL's ports keep its numbers, which may have gaps. */
static void
number(const struct vn_specs *specs, bool keep_found)
{
	bool taken[VN_MAX_PORTS] = {0};

	FOREACH_SPEC (spec, specs) {
		if (!keep_found || !spec->found)
			spec->number = (int)((bool *)memchr(taken, false, sizeof(taken)) - taken);
		taken[spec->number] = true;
	}
}

int
model_of_settings(struct vn_specs *specs, const struct vn_settings *settings,
		  const struct options *options)
{
	int ret;

	specs->count = 0;
	ret = append_implied(specs, true);
	for (unsigned int i = 0; ret == 0 && i < settings->ports.count; i++)
		ret = append_named(specs, settings->ports.section[i], settings->schema);
	ret = ret ?: append_implied(specs, false);
	if (ret < 0)
		return ret;
	number(specs, settings->ports.count == 0);
	ret = port_options_apply(&options->port_options, specs);
	FOREACH_SPEC (spec, specs)
		ret = ret ?: model_resolve_wire(spec, specs);
	return ret ?: model_validate(specs);
}

int
model_resolve_wire(struct vn_port_spec *spec, const struct vn_specs *specs)
{
	struct port_keys *keys = spec->keys;
	unsigned int index;
	int ret = keys->xconnect ? vn_specs_lookup(specs, keys->xconnect, &index) : 0;

	if (!keys->xconnect || ret < 0)
		return vn_error_blame(ret, spec->section, "xconnect");
	free(keys->xconnect);
	keys->xconnect = strdup(specs->spec[index]->identity);
	VN_FOREACH_ENTRY (entry, spec->section) {
		if (entry->option && strcmp(entry->key, "xconnect") == 0) {
			free(entry->value);
			entry->value = strdup(specs->spec[index]->identity);
			ret = entry->value ? ret : -1;
		}
	}
	return keys->xconnect && ret == 0 ? 0 : vn_no_memory();
}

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

		for (unsigned int n = 0; spec_keys(spec)->xconnect && n < specs->count; n++) {
			const struct vn_port_spec *other = specs->spec[n];

			if (strcmp(spec_keys(spec)->xconnect, other->identity) != 0)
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
	FOREACH_SPEC (spec, specs)
		if (ret == 0 && !spec->port)
			ret = mirroring_validate(spec) ?: port_keys_validate(spec);
	return ret ?: validate_statics(specs) ?: validate_wires(specs) ?: vn_bonds_validate(specs) ?: validate_tunnels(specs);
}
