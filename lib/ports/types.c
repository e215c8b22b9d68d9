/* SPDX-License-Identifier: BSD-3-Clause */
#include "types.h"

/* The first that claims a name gets it. */
static const struct vn_port_type *const types[] = {
	&vn_link_type, &vn_link_ethdev_type, &vn_pci_type,  &vn_af_packet_type,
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

int
vn_port_parse(struct vn_port_spec *spec, const struct vn_schema *schema)
{
	struct vn_section *section = spec->section;
	char arguments[VN_MAX_PORT_ARGUMENTS];
	int ret;

	ret = schema->port_keys ? vn_section_parse(section, schema->port_keys, spec->keys) : 0;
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
	for (size_t i = 0; !spec->type && i < RTE_DIM(types); i++)
		if (types[i]->claims && types[i]->claims(spec->name))
			spec->type = types[i];
	if (!spec->type)
		return vn_section_reject(
			section, NULL,
			"no such interface: use one that 'ip link' lists, "
			"vecring:DOMAIN/LINK, a PCI address, or a device such as net_null0");
	return spec->type->parse ? spec->type->parse(spec) : 0;
}

int
vn_port_validate(const struct vn_port_spec *spec, struct vn_sections earlier)
{
	for (unsigned int i = 0; i < earlier.count; i++) {
		const struct vn_port_spec *other = earlier.section[i]->parsed;

		if (strcmp(other->device, spec->device) == 0 &&
		    (!spec->type->traits.has_two_ends ||
		     strcmp(other->arguments, spec->arguments) == 0))
			return vn_section_reject(spec->section, NULL,
						 "named twice: give each port once");
	}
	return spec->type->validate ? spec->type->validate(spec, false) : 0;
}

int
vn_port_validate_late(const struct vn_port_spec *spec)
{
	VN_FOREACH_PORT (port)
		if (strcmp(port->spec->device, spec->device) == 0)
			return vn_fail(VN_EXISTS, spec->section, "",
				       "%s is port %u already: delete it first", spec->name,
				       port->number);
	return spec->type->validate ? spec->type->validate(spec, true) : 0;
}
