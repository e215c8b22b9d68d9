/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * --pcap: which frames go out, on which port, and when they were recorded. A record from the
 * playlist gets an Ethernet header and padding if it lacks them, then a side, then new addresses,
 * and last is cut into segments. One that needs none of this is not copied.
 */
#ifndef PKTGEN_REPLAY_H
#define PKTGEN_REPLAY_H

#include "playlist.h"
#include "rewrite.h"
#include "segments.h"
#include "sides.h"
#include "skipped.h"
#include "traffic/streams.h"

#define SPEED_MAX (-1.0)
#define LONGEST_RECORDED (1 << 20) /* twice what Linux's BIG TCP makes */

struct frame {
	const uint8_t *data;
	uint32_t len;
	uint64_t time; /* as recorded, from the first frame of the first loop */
	struct vn_queue *txq;
};

/* 0 or NULL means not given. */
struct replay_options {
	struct paths paths;
	double speed;
	uint64_t loops, ip_step;
	bool pad, segment;
};

struct replay {
	const struct replay_options *options;
	const struct streams *streams; /* one for each side, with its port and its defaults */
	struct playlist playlist;
	struct skipped skipped;

	uint64_t loop;
	bool sent_in_loop, sent_in_file, sent, ended;
	uint64_t time, gap; /* of the last frame, and since then */

	bool edits; /* every frame */
	struct rewrite rewrite[SIDES];
	struct segments segments;
	struct sides sides;
	uint8_t edited[REWRITE_HEADROOM + LONGEST_RECORDED];
	uint8_t segment[UINT16_MAX];
};

bool replay_parse_speed(struct vn_value *value);

int replay_open(struct replay *replay, const struct replay_options *options);

/* Once the streams have their gateways' MACs. */
void replay_start(struct replay *replay, const struct streams *streams);

/*
 * Move on from the frame to the next that can be sent, and count those passed over. Returns 1, 0
 * at the end, or CAPFILE_STARVED.
 */
int replay_next(struct replay *replay, struct frame *frame);

int replay_close(struct replay *replay);

#endif
