/* SPDX-License-Identifier: BSD-3-Clause */

/* The links that have a master, after the machine's own devices, for 'tcpdump -D' and the like. */
#include <stdlib.h>
#include <string.h>

#include "handle.h"
#include "vecring/core/endpoint.h"

/* In memory that pcap_freealldevs() can free. */
static void
append(const char *name, void *list)
{
	pcap_if_t *device = calloc(1, sizeof(*device)), **end = list;

	if (!device || asprintf(&device->name, VECRING_PREFIX "%s", name) < 0) {
		free(device);
		return;
	}
	device->description = strdup("vecring link");
	device->flags = PCAP_IF_UP | PCAP_IF_RUNNING;
	while (*end)
		end = &(*end)->next;
	*end = device;
}

int
pcap_findalldevs(pcap_if_t **devices, char *error)
{
	const int ret = REAL(pcap_findalldevs)(devices, error);

	if (ret == 0)
		vecring_each_master(append, devices);
	return ret;
}
