/* SPDX-License-Identifier: BSD-3-Clause */
#include "interfaces.h"

#include "packet/savefile.h"

/* This lock is taken once for each interface, and held for a few stores. */
uint32_t
interfaces_add(struct interfaces *interfaces, unsigned int link, unsigned int origin)
{
	_Atomic uint16_t *id = &interfaces->id[link][origin];

	pthread_mutex_lock(&interfaces->lock);
	if (*id == 0) {
		interfaces->added[interfaces->mirrored].link = link;
		interfaces->added[interfaces->mirrored].origin = origin;
		*id = vn_port_count + interfaces->mirrored++;
	}
	pthread_mutex_unlock(&interfaces->lock);
	return *id;
}

void
interfaces_name(const struct interfaces *interfaces, uint32_t id, char name[INTERFACE_NAME_SIZE])
{
	if (id < vn_port_count)
		snprintf(name, INTERFACE_NAME_SIZE, "%s", vn_ports[id]->name);
	else
		snprintf(name, INTERFACE_NAME_SIZE, "%s port %u",
			 vn_ports[interfaces->added[id - vn_port_count].link]->name,
			 interfaces->added[id - vn_port_count].origin);
}

uint16_t
interfaces_link_type(uint32_t id)
{
	return id < vn_port_count ? vn_ports[id]->link_type : LINKTYPE_ETHERNET;
}
