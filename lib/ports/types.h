/* SPDX-License-Identifier: BSD-3-Clause */

/* The port types, and turning what a user wrote into a spec of one of them. */
#ifndef VN_TYPES_H
#define VN_TYPES_H

#include "config/schema.h"
#include "port/port.h"

extern const struct vn_port_type vn_link_type, vn_link_ethdev_type, vn_pci_type, vn_af_packet_type,
	vn_pcap_type, vn_memif_type, vn_vdev_type;

/* Parse the program's keys in a new spec's section, and then the rest by the type that claims it.
 */
int vn_port_parse(struct vn_port_spec *spec, const struct vn_schema *schema);

/* Check a port against the policy and the machine, and against these others or the open ports. */
int vn_port_validate(const struct vn_port_spec *spec, struct vn_sections earlier);
int vn_port_validate_late(const struct vn_port_spec *spec);

/* The type of a port that the EAL has found. */
const struct vn_port_type *vn_type_of_driver(const char *driver, bool pci);

#endif
