/* SPDX-License-Identifier: BSD-3-Clause */

/* --pcap: which frames of a capture go out, and when they were recorded. */
#ifndef PKTGEN_REPLAY_H
#define PKTGEN_REPLAY_H

#include "capfile.h"
#include "traffic/stream.h"

#define SPEED_MAX (-1.0)

struct frame {
	const uint8_t *data;
	uint32_t len;
	uint64_t time; /* as recorded, from the first frame of the first loop */
};

/* 0 or NULL means not given. */
struct replay_options {
	char *path;
	double speed;
	uint64_t loops;
};

struct replay {
	struct replay_options options;
	struct capfile file;
	uint64_t loops_left;
	uint64_t frames_in_loop;
	uint64_t first_stamp, loop_start, last_time;
	bool cannot_loop;
	const char *problem; /* that ended a loop early */
	uint64_t problem_offset;
	uint32_t foreign_type; /* the last that was skipped */

	uint8_t macs[2 * RTE_ETHER_ADDR_LEN]; /* for frames that have none */
	bool source_given;
	uint8_t converted[UINT16_MAX];
};

bool replay_parse_speed(struct vn_value *value);
int replay_open(struct replay *replay, const struct stream_spec *options);

/*
 * Move on to the next frame that "txq" can send, and count there those passed over. Returns 1, 0
 * at the end, or CAPFILE_STARVED.
 */
int replay_next(struct replay *replay, struct vn_queue *txq, struct frame *frame);

int replay_close(struct replay *replay, const struct vn_port *port);

/* link_type.c */
bool link_type_can_be_sent(uint32_t link_type);

/*
 * Give a whole record of another link type an Ethernet header, in replay->converted if it fits.
 * Returns false if it holds nothing that Ethernet can carry.
 */
bool link_type_convert(struct replay *replay, struct capfile_record *record);

#endif
