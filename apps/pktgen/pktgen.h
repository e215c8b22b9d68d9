/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Workers send and receive. A conductor thread tells them when: it resolves gateways, runs one
 * trial or the many of RFC 2544, and ends the program.
 */
#ifndef PKTGEN_H
#define PKTGEN_H

#include "measure/measure.h"
#include "neighbour.h"
#include "replay/replay.h"
#include "rfc2544/rfc2544.h"
#include "sender.h"
#include "traffic/stream.h"

#define NO_COUNT UINT64_MAX

enum checksums {
	CHECKSUMS_AUTO = 1,
	CHECKSUMS_HARDWARE,
	CHECKSUMS_SOFTWARE,
};

struct pktgen {
	/* Options. 0 or NULL means not given. */
	struct stream_spec defaults; /* first, so that its options serve a [stream] section too */
	unsigned int spec_count;
	struct stream_spec specs[MAX_STREAMS];
	uint64_t count; /* for each sending port, or NO_COUNT */
	uint64_t seed, checksums;
	uint64_t duration; /* taken from the runtime, so that receiving can outlast it */
	uint64_t link_wait, linger;
	bool rx_only, bidir;
	struct gateways gateways;
	struct replay replay;
	struct measure measure;
	struct rfc2544 rfc2544;

	struct vn_runtime *rt;
	unsigned int stream_count, sender_count;
	struct stream streams[MAX_STREAMS];
	struct sender *senders[VN_MAX_PORTS * VN_MAX_QUEUES];
	struct neighbour *neighbours[VN_MAX_PORTS];

	pthread_t conductor;
	bool conducting;
	int result; /* the conductor's */
	int bell;   /* a sender rings it on finishing */
	_Atomic unsigned int senders_left;
	_Atomic bool receivers_stop, link_lost;
	_Atomic bool interrupted; /* a sender was stopped with frames left */
	const char *cut_short;    /* why frames that were asked for were not offered, or NULL */
	uint64_t behind; /* how far the last trial fell behind its schedule, if that matters */
};

/* options.c */
extern const struct vn_option pktgen_options[], stream_options[];
int options_check(struct pktgen *pktgen, struct vn_runtime *rt);

/*
 * streams.c: give the streams their ports, then their pools, then
 * rates that are not percentages.
 */
int streams_plan(struct pktgen *pktgen);
void streams_open(struct pktgen *pktgen);
int streams_resolve_rates(struct pktgen *pktgen);

/* Share a port's count among its streams, by their rates. */
void streams_share(const struct pktgen *pktgen, uint64_t count, uint64_t *shares);

/* generator.c: senders of streams. Each trial is prepared while they wait. */
int generator_plan(struct pktgen *pktgen);
int generator_prepare(struct pktgen *pktgen, uint64_t count);
uint64_t generator_sent(const struct pktgen *pktgen, unsigned int stream);

/* receiver.c */
int receiver_plan(struct pktgen *pktgen);
uint64_t ports_total(const struct vn_runtime *rt, enum vn_counter counter);

/* conductor.c */
struct outcome {
	uint64_t started, ended;     /* the sending */
	uint64_t behind;             /* the schedule, or 0 if not by enough to matter */
	const struct vn_port *stuck; /* was dead or took nothing at the end, or NULL */
	bool pushed_back;            /* a full port held the senders up for much of the time */
};

void *conduct(void *context);

/* Send the streams as they are now, and wait for the frames. Returns -EINTR if stopped. */
int trial_run(struct pktgen *pktgen, uint64_t count, uint64_t duration, struct outcome *outcome);

/* Sleep until the time has passed, a sender finishes, or the program is first told to stop. */
void conductor_pause(const struct pktgen *pktgen, uint64_t time);

#endif
