/* SPDX-License-Identifier: BSD-3-Clause */

/* The links that have a master, after the machine's own devices, for 'tcpdump -D' and the like. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "handle.h"
#include "vecring/core/config.h"

#define SUFFIX ".sock"

/* In memory that pcap_freealldevs() can free. */
static pcap_if_t *
describe(const char *domain_and_link)
{
	const int len = (int)(strlen(domain_and_link) - strlen(SUFFIX));
	pcap_if_t *device = calloc(1, sizeof(*device));

	if (!device || asprintf(&device->name, VECRING_PREFIX "%.*s", len, domain_and_link) < 0) {
		free(device);
		return NULL;
	}
	device->description = strdup("vecring link");
	device->flags = PCAP_IF_UP | PCAP_IF_RUNNING;
	return device;
}

int
pcap_findalldevs(pcap_if_t **devices, char *error)
{
	const char *directory = getenv("VECRING_DIR") ?: VECRING_DEFAULT_DIR;
	const int ret = REAL(pcap_findalldevs)(devices, error);
	char pattern[2048];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s/*/*" SUFFIX, directory);
	if (ret < 0 || strpbrk(directory, "*?[") || glob(pattern, GLOB_NOESCAPE, NULL, &found) != 0)
		return ret;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		while (*devices)
			devices = &(*devices)->next;
		*devices = describe(found.gl_pathv[i] + strlen(directory) + 1);
	}
	globfree(&found);
	return 0;
}
