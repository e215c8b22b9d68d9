/* SPDX-License-Identifier: BSD-3-Clause */

/* What several types' keys and descriptions have in common. */
#ifndef VN_PORTS_KEYS_H
#define VN_PORTS_KEYS_H

#include <jansson.h>

#include <rte_ether.h>

#include "config/option.h"
#include "util/text.h"
#include "vecring/core/config.h"

/* struct rte_ether_addr */
static inline bool
vn_parse_own_mac(struct vn_value *value)
{
	return vecring_parse_unicast_mac(value->text, value->field) ||
	       vn_reject(value, "use a unicast address such as 02:00:00:00:00:01");
}

static inline json_t *
vn_json_mac(const struct rte_ether_addr *mac)
{
	return json_sprintf(VN_MAC_FORMAT, VN_MAC_BYTES(mac->addr_bytes));
}

#endif
