/* SPDX-License-Identifier: BSD-3-Clause */

/* The port types, and turning what a user wrote into a spec of one of them. */
#ifndef VN_TYPES_H
#define VN_TYPES_H

#include "config/schema.h"
#include "port/port.h"

extern const struct vn_port_type vn_link_type, vn_link_ethdev_type, vn_pci_type, vn_kernel_type,
	vn_bond_type, vn_vxlan_type, vn_tap_type, vn_veth_type, vn_vhost_type, vn_bonding_type,
	vn_pcap_type, vn_memif_type, vn_vdev_type;

/* Parse the program's keys in a new spec's section, and then the rest by the type that claims it.
 */
int vn_port_parse(struct vn_port_spec *spec);

/* Refuse a port that one of these others is already, and tell a link's two ends apart. */
int vn_port_identify(struct vn_port_spec *spec, const struct vn_specs *earlier);

/* Check a port against the policy and the machine. "late" is for a running program. */
int vn_port_validate(const struct vn_port_spec *spec, bool late);

#define VN_NO_SUCH_PORT                                                                            \
	"no such interface: use one that 'ip link' lists, vecring:DOMAIN/LINK, a PCI address, tap:, veth:, vhost:, bond:, vxlan:, or a device such as net_null0"

/* The type of a port that the EAL has found. */
const struct vn_port_type *vn_type_of_driver(const char *driver, bool pci);

#endif
