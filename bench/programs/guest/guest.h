/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The lightest container: one thread that keeps its ports' rings full and takes what comes back.
 * Ports are in pairs, and each sends to the hosts behind the other.
 *
 *   main.c     options, the loop, and telemetry
 *   traffic.c  the frames
 *   link.c     a port that is a libvecring link
 *   ethdev.c   a port of any DPDK driver
 */
#ifndef BENCH_GUEST_H
#define BENCH_GUEST_H

#include <stdbool.h>

#include <rte_cycles.h>
#include <rte_mbuf.h>

#include <vecring.h>

#define MAX_BURST 512
#define LINE 64
#define STAMP_OFFSET 48 /* past a tag and the UDP header */
#define LONGEST 9216
#define LATENCIES 65536

extern struct options {
	unsigned int size; /* 0 for IMIX */
	unsigned int hosts, flows, burst, depth, vlan;
	unsigned int vni;    /* odd ports are the far end of this tunnel; 0 for none */
	unsigned int sender; /* 1 or 2 for only that port of each pair; 0 for both */
	int send_only, receive_only;
	int write_all, read_all; /* or only each frame's first line */
	int in_place;            /* on a link, build frames in the ring */
	int probe;               /* the last pair is idle, but for a timed frame now and then */
	int yield;               /* its CPU after each round, to whatever shares it */
} options;

struct port {
	/* Each returns how many frames it moved. The first frame sent carries "stamp". */
	unsigned int (*send)(struct port *port, unsigned int count, uint64_t stamp);
	unsigned int (*receive)(struct port *port);

	struct vecring_frame *frames; /* a cycle, with one burst more so that none wraps */
	unsigned int cycle, next;

	struct vecring *link;
	uint16_t id, waiting;
	struct rte_mbuf *mbufs[MAX_BURST]; /* built, and not yet taken */
};

void link_open(struct port *port, const char *name);
void ethdev_open(struct port *port, uint16_t id);

/* traffic.c */
void make_frames(struct port *port, unsigned int number);
void write_payload(uint8_t *frame, uint32_t len);
void read_payload(const uint8_t *frame, uint32_t len);
void note_latency(uint64_t stamp);

/* In cycles, of those noted since the last call; 0 if there are none. */
uint64_t take_median_latency(void);

static inline const struct vecring_frame *
next_frames(const struct port *port)
{
	return port->frames + port->next;
}

static inline void
advance(struct port *port, unsigned int count)
{
	port->next = (port->next + count) % port->cycle;
}

static inline void
build_frame(uint8_t *to, const struct vecring_frame *frame, bool whole)
{
	memcpy(to, frame->data, LINE);
	if (unlikely(options.vni) && frame->len > LINE)
		memcpy(to + LINE, (const uint8_t *)frame->data + LINE, LINE);
	else if (whole && frame->len > LINE)
		write_payload(to, frame->len);
}

static inline void
inspect_frame(const uint8_t *frame, uint32_t len, bool whole)
{
	uint64_t stamp;

	memcpy(&stamp, frame + STAMP_OFFSET, sizeof(stamp));
	if (unlikely(stamp) && !options.vni)
		note_latency(stamp);
	if (whole && len > LINE)
		read_payload(frame, len);
}

#endif
