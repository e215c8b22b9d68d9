/* SPDX-License-Identifier: BSD-3-Clause */
#include "types.h"

#include <net/if.h>

/* The first that claims a name gets it. */
static const struct vn_port_type *const types[] = {
	&vn_link_type, &vn_link_ethdev_type, &vn_bond_type, &vn_vxlan_type,  &vn_tap_type,
	&vn_veth_type, &vn_vhost_type,       &vn_pci_type,  &vn_kernel_type, &vn_bonding_type,
	&vn_pcap_type, &vn_memif_type,       &vn_vdev_type,
};

const struct vn_port_type *
vn_type_of_driver(const char *driver, bool pci)
{
	for (size_t i = 0; i < RTE_DIM(types); i++)
		if (types[i]->driver && strcmp(types[i]->driver, driver) == 0)
			return types[i];
	return pci ? &vn_pci_type : &vn_vdev_type;
}

static const struct vn_port_type *
find_type(const struct vn_port_spec *spec)
{
	const char *name = spec->name;

	for (size_t i = 0; i < RTE_DIM(types); i++)
		if (types[i]->claims && types[i]->claims(name))
			return types[i];
	/* It may be an interface that is still to come. Validating tells whether it may wait. */
	if (spec->arguments[0] == '\0' && name[0] != '\0' && strlen(name) < IF_NAMESIZE &&
	    !strpbrk(name, "/: \t"))
		return &vn_kernel_type;
	return NULL;
}

static const struct vn_port_type *
type_of_prefix(const char *name)
{
	for (size_t i = 0; i < RTE_DIM(types); i++)
		if (types[i]->prefix &&
		    strncasecmp(name, types[i]->prefix, strlen(types[i]->prefix)) == 0)
			return types[i];
	return NULL;
}

static void
list_keys(char *text, size_t size, const struct vn_option *key)
{
	for (; key && key->name; key++)
		snprintf(strchr(text, '\0'), size - strlen(text), "%s, ", key->name);
}

static int
parse_own_keys(struct vn_port_spec *spec)
{
	const struct vn_port_type *type = spec->type;
	const struct vn_entry *unknown;
	char names[VN_MAX_PROBLEM] = "";
	int ret;

	memcpy(spec->name, type->prefix, strlen(type->prefix));
	memcpy(spec->device, spec->name, sizeof(spec->device));
	spec->settings = calloc(1, type->settings_size);
	ret = spec->settings ? vn_section_parse(spec->section, type->keys, spec->settings)
			     : vn_no_memory();
	unknown = vn_section_rest_entry(spec->section, 0);
	if (ret < 0 || !unknown)
		return ret;
	list_keys(names, sizeof(names), type->keys);
	list_keys(names, sizeof(names), spec->schema ? spec->schema->port_keys : NULL);
	return vn_section_reject(spec->section, unknown, "unknown key '%.40s': use %sor label",
				 unknown->key, names);
}

int
vn_port_parse(struct vn_port_spec *spec)
{
	const struct vn_option *keys = spec->schema ? spec->schema->port_keys : NULL;
	struct vn_section *section = spec->section;
	char arguments[VN_MAX_PORT_ARGUMENTS];
	int ret;

	/* The program's come first, since one of them may take the rest of the text. */
	ret = keys ? vn_section_parse(section, keys, spec->keys) : 0;
	ret = ret ?: vn_section_parse(section, vn_common_port_keys, spec);
	spec->type = spec->type ?: type_of_prefix(spec->name);
	if (ret == 0 && spec->type && spec->type->keys)
		ret = parse_own_keys(spec);
	if (ret < 0)
		return ret;
	if (strlen(section->name) >= sizeof(spec->name) ||
	    !vn_section_rest(section, arguments, sizeof(arguments)))
		return vn_section_reject(
			section, NULL,
			"too long: use at most %zu bytes of name and %zu of arguments",
			sizeof(spec->name) - 1, sizeof(arguments) - 1);
	if (!vn_port_spec_set_arguments(spec, arguments))
		return vn_no_memory();
	spec->type = spec->type ?: find_type(spec);
	if (!spec->type)
		return vn_section_reject(section, NULL, VN_NO_SUCH_PORT);
	ret = spec->type->parse && !spec->found ? spec->type->parse(spec) : 0;
	snprintf(spec->identity, sizeof(spec->identity), "%s", spec->device);
	return ret;
}

int
vn_port_identify(struct vn_port_spec *spec, const struct vn_specs *earlier)
{
	unsigned int same = 0;

	FOREACH_SPEC (other, earlier) {
		if (strcmp(other->device, spec->device) != 0)
			continue;
		if (!spec->type->traits.has_two_ends ||
		    strcmp(other->arguments, spec->arguments) == 0)
			return vn_section_reject(spec->section, NULL,
						 "named twice: give each port once");
		same++;
	}
	if (same > 0)
		snprintf(spec->identity, sizeof(spec->identity), "%s#%u", spec->device, same + 1);
	return 0;
}

int
vn_port_validate(const struct vn_port_spec *spec, bool late)
{
	return spec->type->validate ? spec->type->validate(spec, late) : 0;
}
