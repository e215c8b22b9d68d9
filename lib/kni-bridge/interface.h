/* SPDX-License-Identifier: BSD-3-Clause */

/* What the files of the library share about one interface. */
#ifndef VN_KNI_INTERFACE_H
#define VN_KNI_INTERFACE_H

#include <linux/virtio_net.h>
#include <stdalign.h>

#include <rte_log.h>

#include "backend.h"
#include "netlink.h"
#include "packet/packet.h"
#include "util/count.h"

extern int vn_kni_logtype;

#define VN_KNI_LOG(level, name, format, ...)                                                       \
	rte_log(RTE_LOG_##level, vn_kni_logtype, "%s: " format "\n", name, ##__VA_ARGS__)

/* The frame last read from the kernel, until all of it is in mbufs. */
struct vn_kni_outbound {
	alignas(RTE_CACHE_LINE_SIZE) enum vn_kni_queue_state state;
	uint32_t drained; /* frames read since vn_kni_drain() */
	uint32_t len;
	struct vn_headers headers;
	uint64_t offloads;           /* left to the port, as mbuf flags */
	uint32_t segment, segments;  /* the next of so many; 0 unless it is cut up here */
	uint8_t large_headers[8192]; /* IPv6 allows several extensions of 2 KiB */
	_Atomic uint64_t frames, segmented, errors;

	struct virtio_net_hdr header;
	uint8_t frame[VN_KNI_MAX_FRAME];
};

static_assert(offsetof(struct vn_kni_outbound, frame) ==
		      offsetof(struct vn_kni_outbound, header) + sizeof(struct virtio_net_hdr),
	      "one read fills both");

struct vn_kni_inbound {
	alignas(RTE_CACHE_LINE_SIZE) _Atomic uint64_t frames;
	_Atomic uint64_t coalesced, down, errors;
};

/* After a refusal the two differ, and the port is not asked again until something changes. */
struct vn_kni_mode {
	bool asked, granted;
};

struct vn_kni {
	const struct vn_kni_backend *backend;
	struct vn_kni_device device;
	struct vn_kni_config config;
	_Atomic uint64_t overflow;

	/* The control thread's. */
	struct vn_netlink netlink;
	struct vn_kni_state state; /* as the handlers have accepted it */
	struct vn_kni_mode promiscuous, all_multicast;
	bool unicast_refused, multicast_refused;
	bool carrier, warned;
	uint32_t mbps, mbps_shown;
	_Atomic(struct vn_punt *) punt; /* told of the interface's addresses, or NULL */

	struct vn_kni_inbound inbound[VN_KNI_MAX_QUEUES];
	struct vn_kni_outbound outbound[];
};

/* sync.c: give a new interface its settings. */
int vn_kni_sync_start(struct vn_kni *kni, struct vn_kni_error *error);

/* Set it down, for a back end that would stall in doing that as it closes. */
void vn_kni_sync_end(struct vn_kni *kni);

/* classify.c. NULL says that the interface is gone. */
void vn_punt_follow(struct vn_punt *punt, const struct vn_kni_state *state);

#endif
