/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * All that the two ends of a link share: messages, control memory and ring lines.
 * docs/protocol.md is the specification. Released peers depend on every offset here.
 */
#ifndef VECRING_WIRE_H
#define VECRING_WIRE_H

#include <assert.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define VECRING_MAGIC 0x474e5256U /* "VRNG" */
#define VECRING_VERSION 1

#define VECRING_LINE 64U
#define VECRING_LINES_IN_KIB (1024 / VECRING_LINE)
#define VECRING_GROUP 4U /* descriptors in a header line */
#define VECRING_MAX_FRAME 65535U
#define VECRING_MAX_QUEUES 64U
#define VECRING_MIN_LINES 64U
#define VECRING_MAX_LINES (1U << 20)
#define VECRING_MAX_TOTAL_LINES (1U << 22) /* in all the rings of one side */

/* A side lists the features that it can receive, and the other may then use them. */
#define VECRING_FEATURE_CSUM (1ULL << 0)
#define VECRING_FEATURE_TSO (1ULL << 1)
#define VECRING_FEATURE_ORIGIN (1ULL << 2)

/* Descriptor flags. Each means something only under its feature. */
#define VECRING_DESC_CSUM (1U << 0)
#define VECRING_DESC_TSO (1U << 1)
#define VECRING_DESC_ORIGIN_RX (1U << 2)
#define VECRING_DESC_ORIGIN_TX (1U << 3)
#define VECRING_DESC_ORIGIN (VECRING_DESC_ORIGIN_RX | VECRING_DESC_ORIGIN_TX)

struct vecring_desc {
	uint16_t len; /* 0 ends the group */
	uint16_t flags;
	uint16_t csum_start;
	uint16_t csum_offset;
	uint16_t header_len;
	uint16_t segment_size;
	uint16_t origin_port;
	uint16_t reserved;
};

/* What one side says about one ring. 128 bytes apart, since CPUs fetch lines in pairs. */
struct vecring_signals {
	alignas(128) _Atomic uint64_t cursor; /* lines in the low half, frames in the high */
	alignas(128) _Atomic uint32_t wake;
};

struct vecring_control {
	struct vecring_signals tx[VECRING_MAX_QUEUES]; /* as producer of its own rings */
	struct vecring_signals rx[VECRING_MAX_QUEUES]; /* as consumer of the peer's */
};

enum vecring_message_type {
	VECRING_MSG_HELLO = 1,
	VECRING_MSG_MEMORY = 2,
	VECRING_MSG_READY = 3,
	VECRING_MSG_REFUSE = 4,
};

enum vecring_refusal {
	VECRING_REFUSE_BUSY = 1,
	VECRING_REFUSE_VERSION = 2,
	VECRING_REFUSE_INVALID = 3,
	VECRING_REFUSE_RESOURCES = 4,
};

/* This side uses wake-up numbers, so its peer must fence and look at them. */
#define VECRING_HELLO_SLEEPS (1U << 0)

struct vecring_hello {
	uint16_t version_min;
	uint16_t version_max;
	uint32_t flags;
	uint64_t features;
	uint16_t tx_rings;
	uint16_t rx_queues;
	uint32_t lines;     /* in each transmit ring */
	uint32_t max_frame; /* the largest that this side will read */
	uint32_t reserved;
};

struct vecring_message {
	uint32_t magic;
	uint16_t type;
	uint16_t refusal;
	struct vecring_hello hello; /* in a refusal for resources, the limit that was passed */
};

/* The descriptors of a MEMORY message. A side with no rings sends only the first. */
enum {
	VECRING_FD_CONTROL,
	VECRING_FD_RINGS,
	VECRING_FD_BELLS,
	VECRING_MAX_FDS = VECRING_FD_BELLS + VECRING_MAX_QUEUES,
};

static_assert(sizeof(struct vecring_desc) * VECRING_GROUP == VECRING_LINE, "header line");
static_assert(offsetof(struct vecring_signals, wake) == 128, "signals");
static_assert(offsetof(struct vecring_control, rx) == 16384, "control memory");
static_assert(sizeof(struct vecring_control) == 32768, "control memory");
static_assert(offsetof(struct vecring_message, hello.features) == 16, "message");
static_assert(sizeof(struct vecring_message) == 40, "message");

#endif
