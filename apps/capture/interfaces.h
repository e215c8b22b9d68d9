/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The interfaces of a pcapng file: first the ports, and then each port of a mirroring program,
 * added when its first frame comes. The writer describes new ones before any chunk that uses them.
 */
#ifndef CAPTURE_INTERFACES_H
#define CAPTURE_INTERFACES_H

#include "app/runtime.h"

/* Frames from a port with a higher number stay on the link's own interface. */
#define MAX_ORIGINS VN_MAX_PORTS
#define INTERFACE_NAME_SIZE 192

struct interfaces {
	pthread_mutex_t lock;
	_Atomic uint32_t mirrored;                        /* how many have been added */
	_Atomic uint16_t id[VN_MAX_DEVICES][MAX_ORIGINS]; /* 0 until it has been */
	struct {
		uint16_t link, origin;
	} added[VN_MAX_DEVICES * MAX_ORIGINS];
};

uint32_t interfaces_add(struct interfaces *interfaces, unsigned int link, unsigned int origin);

static inline uint32_t
interfaces_find(struct interfaces *interfaces, unsigned int link, unsigned int origin)
{
	if (origin >= MAX_ORIGINS)
		return link;
	return interfaces->id[link][origin] ?: interfaces_add(interfaces, link, origin);
}

static inline uint32_t
interfaces_count(const struct interfaces *interfaces)
{
	return vn_port_count + interfaces->mirrored;
}

void interfaces_name(const struct interfaces *interfaces, uint32_t id,
		     char name[INTERFACE_NAME_SIZE]);

uint16_t interfaces_link_type(uint32_t id);

#endif
