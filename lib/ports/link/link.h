/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A vecring link is a port in one of two ways. A switch drives the ring core itself (link.c), since
 * DPDK has room for only a few ethdevs. Other programs, and the EAL's --vdev, go through the
 * net_vecring driver (driver.c). common.c has what the two share.
 */
#ifndef VN_PORTS_LINK_H
#define VN_PORTS_LINK_H

#include "port/port.h"
#include "vecring/pmd/rte_pmd_vecring.h"

/* These programs read whenever they can, so a pause is on purpose. It is past any push-back. */
#define VN_LINK_DRAIN_MS (2 * 3600 * 1000)

#define VN_LINK_TRAITS                                                                             \
	{                                                                                          \
		.lossless = true, .keeps_hosts = true, .has_two_ends = true,                       \
		.software_offloads = true, .tells_origins = true, .logs_carrier = true             \
	}
#define VN_LINK_SPEED_ADVICE "add speed= to the link"

bool vn_link_claims(const char *name);
int vn_link_parse(struct vn_port_spec *spec);
int vn_link_validate(const struct vn_port_spec *spec, bool late);
bool vn_link_shares_device(const struct vn_port_spec *a, const struct vn_port_spec *b);
uint16_t vn_link_receive_any(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t wanted);
void vn_link_describe(const struct rte_pmd_vecring_status *status, struct json_t *object);

#endif
