/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A stream is a numbered series of frames. Frame k's flow, size and due time follow from k alone,
 * so any number of queues can share the work and send the same traffic.
 */
#ifndef PKTGEN_STREAM_H
#define PKTGEN_STREAM_H

#include <rte_reciprocal.h>

#include "field.h"
#include "marks.h"
#include "measure/stamp.h"
#include "pace.h"
#include "packet/packet.h"
#include "payload.h"
#include "port/port.h"
#include "sizes.h"

#define STREAM_HEAD 128 /* holds any headers and a stamp */

/* In the order that flows go through them, fastest first. */
enum field_id {
	SRC_PORT,
	DST_PORT,
	SRC_IP,
	DST_IP,
	SRC_MAC,
	DST_MAC,
	FIELDS,
};

enum proto {
	PROTO_UDP = 1,
	PROTO_TCP,
	PROTO_ICMP,
};

struct vlans {
	bool given;
	unsigned int count;
	uint16_t id[2]; /* outer first */
};

struct choice {
	bool given, on;
};

/* What the user asked for. Zeros mean not given. */
struct stream_spec {
	char name[MAX_STREAM_NAME];
	const struct vn_section *section; /* of the file, or NULL */
	uint64_t port;                    /* its number, plus 1 */
	uint64_t proto, flows;
	struct choice ipv6;
	struct vlans vlans;
	struct field fields[FIELDS];
	struct mark marks[MARKS];
	struct payload_spec payload;
	struct sizes sizes;
	struct vn_rate rate;
};

/* A field that differs between frames. */
struct variable {
	uint16_t offset;
	bool wide, in_ip_sum, in_l4_sum;
	enum {
		IN_ORDER,
		SHUFFLED, /* the same for each frame of a flow */
		FRESH,    /* drawn for each frame */
	} order;
	uint32_t first;
	uint64_t count, key;
	struct rte_reciprocal_u64 divisor;
};

/* A mark that differs between frames. It lies in a 16-bit word, where the head has zeros for it. */
struct varying_mark {
	const struct mark *values;
	uint16_t offset;
	uint8_t shift;
	bool in_ip_sum, in_l4_sum;
	uint64_t key;
};

/* Where in a frame these are, or 0 if it has none or the port sets it. */
struct places {
	uint16_t ip_length, udp_length, ip_checksum, l4_checksum;
};

struct stream {
	alignas(RTE_CACHE_LINE_SIZE) uint8_t head[STREAM_HEAD];
	struct vn_headers headers;     /* l4_len covers ICMP's too */
	uint64_t ip_sum, l4_sum;       /* of all that does not vary */
	unsigned int length_in_l4_sum; /* how many times */
	uint64_t offloads;
	struct places at;
	enum {
		CONSTANT,
		PREFILLED, /* constant, and in each of the pool's buffers already */
		IN_RUNS,   /* of one size, with flows in order */
		SINGLY,
	} method;
	bool stamped;
	bool on_a_wire;  /* so a NIC has read its buffers last */
	bool chains;     /* some frame is longer than an mbuf */
	bool long_heads; /* some stream of its pool writes past the first 64 bytes */
	unsigned int variable_count;
	struct variable variables[FIELDS];
	uint64_t flows;
	struct cycle cycle;

	bool has_extras; /* any of the following, which only SINGLY can do */
	unsigned int mark_count;
	struct varying_mark marks[MARKS];
	uint16_t group_address;  /* where a varying destination is that may be a group's, or 0 */
	struct payload *payload; /* NULL if the pool's zeros serve */

	unsigned int id;
	struct stream_spec spec; /* with every default filled in */
	bool has_gateway;
	struct vn_port *port;
	struct rte_mempool *pool;
};

/* spec.c. Fill what "spec" lacks from "defaults" and then the built-in ones, and check it. */
bool spec_parse_vlans(struct vn_value *value);
bool spec_parse_choice(struct vn_value *value);
bool spec_parse_port(struct vn_value *value);
int spec_complete(struct stream_spec *spec, const struct stream_spec *defaults, bool stamped);
uint32_t spec_min_size(const struct stream_spec *spec, bool stamped);

bool spec_varies(const struct stream_spec *spec);

/* The same traffic in the other direction, with its MACs left to choose. */
struct stream_spec spec_reverse(const struct stream_spec *spec);

/* Raise bad input in these keys, under the stream's name if it has one. */
#define spec_reject(spec, keys, format, ...)                                                       \
	vn_bad_key((spec)->section, keys, "%s%s%s" format, (spec)->name[0] ? "stream '" : "",      \
		   (spec)->name, (spec)->name[0] ? "': " : "", ##__VA_ARGS__)

/* template.c. Work out all that is the same for each frame. Returns false if memory runs out. */
bool stream_compile(struct stream *stream, uint64_t seed);

/* Returns their end. */
uint8_t *put_tags(uint8_t *at, const struct vlans *vlans, uint16_t priority_bits);

/* One queue's share of a stream: frames next, next + stride, and so on. */
struct lane {
	const struct stream *stream;
	uint64_t next, left;
	unsigned int stride;
	uint64_t flow;     /* next % flows */
	uint32_t position; /* next % cycle.count */
	struct stamp stamp;
};

/* build.c: set the lengths and checksums in the head of a constant stream. */
void stream_seal(struct stream *stream);

/*
 * For a stream that has its pool to itself and is not sending
 * yet: write its frame once, if it can.
 */
void stream_prefill(struct stream *stream);

/* Without a payload, the pool's buffers must be zero past STREAM_HEAD. Returns false if it runs
 * dry. */
bool lane_build(struct lane *lane, struct vn_tx_buffer *buffer, unsigned int count, uint64_t now);

#endif
