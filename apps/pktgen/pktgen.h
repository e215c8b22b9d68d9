/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PKTGEN_H
#define PKTGEN_H

#include "capfile.h"
#include "rate.h"
#include "runtime/runtime.h"

#define NO_COUNT UINT64_MAX
#define SPEED_MAX (-1.0)

struct frame {
	const uint8_t *data;
	uint32_t len;
	uint64_t time; /* replay: as recorded, from the first frame of the first loop */
};

struct replay {
	struct capfile file;
	uint64_t loops_left;
	uint64_t frames_in_loop;
	uint64_t first_stamp, loop_start, last_time;
	bool cannot_loop;
	const char *problem; /* that ended a loop early */
	uint64_t problem_offset;
};

struct pktgen {
	/* Options. 0 or NULL means not given. */
	uint64_t count; /* or NO_COUNT */
	uint64_t size, loops;
	struct rate rate;
	double speed;
	char *pcap;
	struct vn_mac source, destination;
	bool rx_only;
	uint64_t link_wait;

	uint64_t duration; /* the senders keep it, so that they can outlast it to receive */
	struct replay replay;
	struct frame udp;
	uint8_t udp_bytes[UINT16_MAX];

	_Atomic unsigned int senders_left;
	_Atomic uint64_t time_lost; /* by the sender furthest behind its schedule */
	_Atomic bool link_lost;
};

/* udp.c: build pktgen->udp for this port. */
void udp_build(struct pktgen *pktgen, const struct vn_port *port);

/* replay.c */
int replay_open(struct replay *replay, const char *path, uint64_t loops);

/* Move on to the next frame that "txq" can send, and count there those passed over. */
bool replay_next(struct replay *replay, struct vn_queue *txq, struct frame *frame);

int replay_close(struct replay *replay, const char *path, const struct vn_port *port);

/* sender.c and receiver.c: add the tasks. */
int sender_plan(struct vn_runtime *rt, struct pktgen *pktgen);
int receiver_plan(struct vn_runtime *rt, struct pktgen *pktgen);

/* Frames received on all ports. */
uint64_t receiver_total(const struct vn_runtime *rt);

#endif
