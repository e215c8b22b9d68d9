/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Tracing and capturing a running switch. Each reader has a tap, with a ring for each worker.
 *
 *   observe.c   a worker follows a burst through the switch, and puts events in its rings
 *   tap.c       the rings, and taps coming and going
 *   stream.c    the server thread takes events out, and writes them for the reader
 *   render.c    an event as text, JSON or pcapng
 *   explain.c   why a frame was dropped, in words
 *
 * A worker never waits for a reader. While a ring is full it goes back to its usual speed, and only
 * counts the frames that go by.
 */
#ifndef L2FWD_TAP_H
#define L2FWD_TAP_H

#include "switch/state.h"

#define TAP_RING_SIZE (4U << 20)
#define PORT_GONE (NO_PORT + 1)

/* Ports are given by number here, and may be gone by the time that an event is read. */
struct outcome {
	uint16_t port;
	uint16_t drop; /* 0 if it was sent */
};

/* What the switch knew of a frame as it came in. */
struct finding {
	uint16_t input;
	uint16_t vlan; /* NO_VLAN if it has none there */
	enum table_answer {
		TABLE_NOT_ASKED,
		TABLE_WIRED,
		TABLE_GROUP,
		TABLE_UNKNOWN,
		TABLE_LEARNED,
		TABLE_STATIC,
	} table;
	uint16_t host; /* the port that the table or the wire names, or NO_PORT */
};

/* In a ring. Its outcomes follow, and then its frame. */
struct event {
	uint32_t size; /* of all that; 0 says to go on at the ring's start */
	uint32_t len, stored_len;
	uint64_t time; /* since 1970 */
	struct finding finding;
	struct outcome at; /* the port that received, sent or dropped it */
	bool outbound;
	uint16_t output_count; /* for a trace */
	struct outcome outputs[];
};

static inline const uint8_t *
event_frame(const struct event *event)
{
	return (const uint8_t *)(event->outputs + event->output_count);
}

struct tap_ring {
	alignas(RTE_CACHE_LINE_SIZE) _Atomic uint64_t written; /* bytes, ever */
	_Atomic uint64_t unseen;                               /* frames */
	bool full;                                             /* as the present burst began */
	uint64_t count_before;                                 /* likewise, for counting them */
	alignas(RTE_CACHE_LINE_SIZE) _Atomic uint64_t read;
	alignas(RTE_CACHE_LINE_SIZE) uint8_t bytes[TAP_RING_SIZE];
};

struct tap {
	bool traces; /* one event tells a frame's whole way; otherwise each arrival and departure
			has one */
	bool only_drops;
	_Atomic unsigned int port; /* its id; or NO_PORT for all, or PORT_GONE */
	struct allow match;        /* its filter may be NULL */
	struct tap_ring *rings;    /* by worker */
};

#define FOREACH_TAP(each, sw)                                                                      \
	for (unsigned int slot_ = 0; slot_ < MAX_TAPS; slot_++)                                    \
		for (struct tap *each = (sw)->taps[slot_]; each; each = NULL)

/* These three are for the thread that holds the control lock. */

/* Make its rings, and have the workers fill them. */
int tap_attach(struct vswitch *sw, struct tap *tap);

/* On return no worker writes to it, unless one is stuck: then this returns false. */
bool tap_detach(struct vswitch *sw, const struct tap *tap);

void taps_forget_port(struct vswitch *sw, unsigned int id);

void tap_free_rings(struct tap *tap);

/* For a worker. The event has all but its size and stored length. */
void tap_write(const struct tap *tap, const struct event *event, const struct outcome *outputs,
	       const struct rte_mbuf *mbuf);

/* For one reader: the oldest event of all the rings, or NULL. It lasts until it is passed. */
const struct event *tap_peek(const struct tap *tap, struct tap_ring **ring);

static inline void
tap_pass(struct tap_ring *ring, const struct event *event)
{
	ring->read += event->size;
}

uint64_t tap_unseen(const struct tap *tap);

#endif
