/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * libvecnet-pcap.so: preloaded, it lets a libpcap program open "vecring:DOMAIN/LINK".
 *
 * The program is given a real, dead pcap_t, so that each call that is not wrapped here still works.
 * A wrapper passes any other pcap_t straight on to libpcap.
 */
#ifndef VECNET_PCAP_HANDLE_H
#define VECNET_PCAP_HANDLE_H

#include <dlfcn.h>
#include <stdatomic.h>

#pragma GCC visibility push(default)
#include <pcap/pcap.h>
#pragma GCC visibility pop

#include "filter/filter.h"
#include "vecring.h"

#define MAX_SNAP_LENGTH 262144
#define BATCH 64

struct handle {
	pcap_t *pcap;
	pcap_t *settled; /* has the final snap length and precision, which are fixed in a dead one
			  */
	char *name;
	int snap_length, timeout_ms, precision;
	bool nonblocking;

	struct vecring *link; /* NULL until activated */
	struct vn_filter *filter;
	_Atomic bool broken_off;
	int bell; /* ends a wait when the loop is broken off */
	uint64_t received;

	/* For a forked child. */
	int opener[2];  /* a pipe, whose writing end only the process that has the link holds */
	bool inherited; /* the link is another process's */
	bool waited;
	struct vecring *first_link; /* kept for its descriptor, once "link" has replaced it */

	/* Frames taken from the ring, of which those from "next" on are still to be given. */
	struct vecring_frame frames[BATCH];
	unsigned int next, count;
	struct pcap_pkthdr header;
	uint8_t copy[UINT16_MAX];
};

/* NULL unless the pcap_t is one of ours. A signal handler may call it. */
struct handle *handle_find(const pcap_t *pcap);

/* Returns false with the error set. */
bool handle_open_link(struct handle *handle);

/* fork.c */
void handle_inherit(struct handle *handle);
int handle_take_over(struct handle *handle); /* 0, or PCAP_ERROR with the error set */

/* Set the text of pcap_geterr(), and return "status". */
__attribute__((format(printf, 3, 4))) int handle_fail(const struct handle *handle, int status,
						      const char *format, ...);

static inline int
handle_not_active(const struct handle *handle)
{
	return handle_fail(handle, PCAP_ERROR_NOT_ACTIVATED, "call pcap_activate() first");
}

/* libpcap's own function of this name. */
#define REAL(name)                                                                                 \
	({                                                                                         \
		static _Atomic(__typeof__(&name)) real;                                            \
		if (!real)                                                                         \
			real = dlsym(RTLD_NEXT, #name);                                            \
		atomic_load(&real);                                                                \
	})

#endif
