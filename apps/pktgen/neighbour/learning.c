/* SPDX-License-Identifier: BSD-3-Clause */
#include "learning.h"

#include "packet/bytes.h"
#include "sched/stop.h"

/* IEEE 802's type for experiments, which no host answers and no router forwards. */
#define LEARNING_TYPE 0x88b5
#define ROOM_WAIT (100 * VN_MS)

/* The port that has the destination MAC, or else the sending port's partner. */
static const struct vn_port *
output_of(const struct stream *stream)
{
	VN_FOREACH_PORT (port)
		if (port != stream->port &&
		    field_contains(&stream->spec.fields[DST_MAC], port->mac.addr_bytes,
				   RTE_ETHER_ADDR_LEN))
			return port;
	return partner_of(stream->port);
}

static bool
needs_learning(const struct stream *stream)
{
	const struct stream_spec *spec = &stream->spec;
	uint8_t mac[RTE_ETHER_ADDR_LEN];

	memcpy(mac, spec->fields[DST_MAC].first, sizeof(mac));
	if (!spec->fields[DST_MAC].given)
		vn_group_mac(mac, spec->fields[DST_IP].first, spec->ipv6.on);
	return !stream->has_gateway && !(mac[0] & RTE_ETHER_GROUP_ADDR);
}

const char *
learning_obstacle(const struct stream *stream)
{
	if (!needs_learning(stream))
		return NULL;
	if (!output_of(stream))
		return "there was no second port to send learning frames from";
	if (stream->spec.fields[DST_MAC].count > MOST_LEARNED)
		return "learning frames were sent for only the first 65,536 destination MACs";
	return NULL;
}

/* A device that reads nothing from this port must not hold up the trials. */
static bool
post_when_room(struct neighbour *neighbour, const uint8_t *frame, size_t len,
	       const struct senders *senders)
{
	for (const uint64_t start = vn_now(); !neighbour_post(neighbour, frame, len);
	     senders_pause(senders, VN_MS))
		if (vn_stopping() || vn_now() - start > ROOM_WAIT)
			return false;
	return true;
}

/* They go to the stream's source, which the device knows from the trial before. */
static void
teach(struct neighbour *neighbour, const struct stream_spec *spec, const struct senders *senders)
{
	const struct field *destination = &spec->fields[DST_MAC];
	uint8_t frame[RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN] = {0};
	uint8_t *source = mempcpy(frame, spec->fields[SRC_MAC].first, RTE_ETHER_ADDR_LEN);

	vn_put16(put_tags(mempcpy(source, destination->first, RTE_ETHER_ADDR_LEN), &spec->vlans, 0),
		 LEARNING_TYPE);
	for (uint32_t i = 0; i < RTE_MIN(destination->count, (uint64_t)MOST_LEARNED); i++) {
		vn_put32(source + 2, field_low(destination) + i);
		if (!post_when_room(neighbour, frame, sizeof(frame), senders))
			return;
	}
}

void
learning_send(const struct neighbours *neighbours, const struct streams *streams,
	      const struct senders *senders)
{
	neighbours_ask(neighbours);
	for (const struct stream *stream = streams->stream;
	     stream < streams->stream + streams->count; stream++) {
		const struct vn_port *output = output_of(stream);

		if (output && needs_learning(stream))
			teach(neighbours->of_port[output->id], &stream->spec, senders);
	}
}
