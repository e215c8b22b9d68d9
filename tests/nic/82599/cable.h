/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A cable is a file that both of its ends map, so they may be in different processes. An end is a
 * modelled port, or a test that uses nic_model.py, which has the same layout.
 */
#ifndef NIC_CABLE_H
#define NIC_CABLE_H

#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>

#define LONGEST_FRAME 16384

/* One end, and the frames that travel towards it. Each is a 64-bit length and then its bytes. */
struct end {
	alignas(64) _Atomic uint64_t written;
	_Atomic uint64_t frames; /* that a port has sent it */
	alignas(64) _Atomic uint64_t taken;
	alignas(64) _Atomic uint32_t on; /* there is a link while both ends are */
	_Atomic uint32_t repeats;        /* it gets the same frames again and again */
	_Atomic uint32_t discards;       /* it takes each frame as it comes, and keeps none */

	_Atomic uint32_t is_port;

	/* For a virtual function: what the host does with the physical one. */
	_Atomic uint32_t host_mtu, host_resets;
};

struct cable {
	uint32_t size; /* of each end's buffer: a power of two */
	_Atomic uint32_t plugged;
	_Atomic uint32_t mbps;     /* that the ports report: 100, 1000 or 10000 */
	_Atomic uint32_t paced;    /* frames leave no faster than that */
	_Atomic uint32_t lossless; /* frames wait for a full ring, as with flow control */
	struct end ends[2];
	uint8_t buffers[];
};

/* A frame is never split: each buffer has room for one past its size. */
static inline uint64_t *
cable_record(struct cable *cable, const struct end *end, uint64_t position)
{
	return (uint64_t *)(cable->buffers +
			    (end - cable->ends) * (cable->size + 2 * LONGEST_FRAME) +
			    (position & (cable->size - 1)));
}

static inline uint64_t
cable_record_size(uint64_t len)
{
	return sizeof(uint64_t) + ((len + 7) & ~7ULL);
}

static inline bool
cable_has_link(const struct cable *cable)
{
	return cable->plugged && cable->ends[0].on && cable->ends[1].on;
}

#endif
