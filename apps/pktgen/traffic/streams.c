/* SPDX-License-Identifier: BSD-3-Clause */
#include "streams.h"

#include <math.h>

#include "random.h"

#define CHECKSUM_OFFLOADS                                                                          \
	(RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM |                            \
	 RTE_ETH_TX_OFFLOAD_TCP_CKSUM)

const struct vn_port *
partner_of(const struct vn_port *port)
{
	const size_t index = port->id ^ 1;

	return index < vn_port_count ? vn_ports[index] : NULL;
}

static int
check_size(const struct stream *stream)
{
	const struct stream_spec *spec = &stream->spec;
	const struct vn_queue *txq = &stream->port->txq[0];
	const uint32_t size = sizes_largest(&spec->sizes);
	const uint32_t most =
		FCS +
		RTE_MIN(stream->port->mtu + RTE_ETHER_HDR_LEN + spec->vlans.count * RTE_VLAN_HLEN,
			spec->vlans.count == 1 ? txq->max_frame : txq->max_untagged);

	if (size <= most)
		return 0;
	return spec_reject(spec, "size mtu",
			   "--size %u is above the MTU of %s: use at most %u, or add --mtu %u",
			   size, stream->port->name, most, stream->port->mtu + size - most);
}

static int
reject_percentage(const struct stream *stream)
{
	const char *advice = stream->port->type->speed_advice;

	return spec_reject(
		&stream->spec, "rate",
		"--rate %g%%: %s has no known speed; give an absolute rate, such as 1Mpps or 5Gbps%s%s",
		stream->spec.rate.value, stream->port->name, advice ? ", or " : "", advice ?: "");
}

static void
choose_macs(const struct streams *streams, struct stream *stream)
{
	const struct vn_port *partner = partner_of(stream->port);
	struct field *fields = stream->spec.fields;

	if (!fields[SRC_MAC].given)
		memcpy(fields[SRC_MAC].first, &stream->port->mac, RTE_ETHER_ADDR_LEN);
	if (!fields[DST_MAC].given && partner && (!streams->replayed || streams->options->bidir))
		memcpy(fields[DST_MAC].first, &partner->mac, RTE_ETHER_ADDR_LEN);
}

static int
add_stream(struct streams *streams, const struct stream_spec *spec, struct vn_port *port)
{
	struct stream *stream = &streams->stream[streams->count];

	if (streams->count == MAX_STREAMS)
		return vn_bad_input("too many streams: use at most %d, counting each on every port "
				    "that sends it",
				    MAX_STREAMS);
	*stream = (struct stream){
		.id = streams->count++, .spec = *spec, .port = port, .stamped = streams->stamped};
	port->needs_zeros = !streams->replayed;
	choose_macs(streams, stream);
	if (spec->rate.unit == VN_RATE_PERCENT && !port->limits.has_speed)
		return reject_percentage(stream);
	return streams->replayed ? 0 : check_size(stream);
}

static int
place(struct streams *streams, const struct stream_spec *spec)
{
	const struct stream_spec reversed = spec_reverse(spec);
	const unsigned int before = streams->count;
	int ret = 0;

	if (streams->replayed && streams->options->bidir && vn_port_count != 2)
		return vn_bad_option("bidir port",
				     "--bidir replays on two ports, not %u: give the clients' and "
				     "then the servers'",
				     vn_port_count);
	for (unsigned int i = 0; ret == 0 && i < vn_port_count; i++) {
		if (spec->port ? vn_ports[i]->number == spec->port - 1
			       : i == 0 || streams->options->bidir)
			ret = add_stream(streams, spec->port || i % 2 == 0 ? spec : &reversed,
					 vn_ports[i]);
	}
	if (ret == 0 && streams->count == before)
		return spec_reject(spec, "port",
				   "port %" PRIu64 " is not in use: add it, or correct the number",
				   spec->port - 1);
	return ret;
}

static int
check_rates(const struct streams *streams, const struct stream *stream)
{
	for (const struct stream *other = streams->stream; other < stream; other++)
		if (other->port == stream->port &&
		    !other->spec.rate.unit != !stream->spec.rate.unit)
			return spec_reject(
				stream->spec.rate.unit ? &other->spec : &stream->spec, "rate",
				"it has no rate, and would crowd out those that have: give it one");
	return 0;
}

/* Sums are known ahead, so a checksum costs less here than any offload, which ends a vector path.
 */
static int
choose_checksums(const struct streams *streams, struct vn_port *port)
{
	if (streams->options->checksums != CHECKSUMS_HARDWARE)
		return 0;
	vn_port_use_offloads(port, 0, CHECKSUM_OFFLOADS);
	if (!(port->tx_offloads & CHECKSUM_OFFLOADS))
		return vn_bad_option("checksums",
				     "--checksums hardware: %s has no such offload; use auto",
				     port->name);
	return 0;
}

int
streams_plan(struct streams *streams)
{
	int ret = 0;

	for (unsigned int i = 0; ret == 0 && i < streams->options->spec_count; i++)
		ret = place(streams, &streams->options->specs[i]);
	for (unsigned int id = 0; ret == 0 && id < streams->count; id++) {
		ret = check_rates(streams, &streams->stream[id]);
		if (ret == 0)
			ret = choose_checksums(streams, streams->stream[id].port);
	}
	return ret;
}

int
streams_open(struct streams *streams)
{
	bool long_heads = false, payloads = false;

	for (unsigned int id = 0; id < streams->count; id++) {
		const struct stream_spec *spec = &streams->stream[id].spec;

		long_heads |= spec_min_size(spec, streams->stamped) > STREAM_HEAD / 2 + FCS;
		payloads |= !payload_is_zeros(&spec->payload);
	}
	for (unsigned int id = 0; id < streams->count; id++) {
		struct stream *stream = &streams->stream[id];

		stream->pool = stream->port->zeros;
		stream->on_a_wire = stream->port->type->traits.on_a_wire;
		stream->long_heads = long_heads;
		stream->chains = sizes_largest(&stream->spec.sizes) - FCS + RTE_PKTMBUF_HEADROOM >
				 rte_pktmbuf_data_room_size(stream->pool);
		/* One stream's payload spoils the pool's zeros for all. */
		if (payloads)
			stream->payload = payload_make(&stream->spec.payload,
						       random_mix(~streams->options->seed, id));
		if (payloads && !stream->payload)
			return vn_no_memory();
	}
	return 0;
}

int
streams_resolve_rates(struct streams *streams)
{
	for (unsigned int id = 0; id < streams->count; id++) {
		struct stream *stream = &streams->stream[id];
		struct vn_rate *rate = &stream->spec.rate;

		if (rate->unit == VN_RATE_PERCENT && stream->port->mbps == 0)
			return reject_percentage(stream);
		if (rate->unit == VN_RATE_PERCENT)
			*rate = (struct vn_rate){VN_RATE_BITS,
						 rate->value * stream->port->mbps * 1e4};
	}
	return 0;
}

unsigned int
streams_on(const struct streams *streams, const struct vn_port *port)
{
	unsigned int count = 0;

	for (unsigned int id = 0; id < streams->count; id++)
		count += streams->stream[id].port == port;
	return count;
}

/* Its frames a second, or 1 if it has no rate. */
static long double
weight_of(const struct stream *stream)
{
	const struct vn_rate rate = stream->spec.rate;

	if (rate.unit != VN_RATE_BITS)
		return rate.unit ? rate.value : 1;
	return rate.value * stream->cycle.count /
	       (double)stream->cycle.bits_before[stream->cycle.count];
}

double
streams_offered(const struct streams *streams, const struct vn_port *port)
{
	double pps = 0;

	for (unsigned int id = 0; id < streams->count; id++)
		if (streams->stream[id].port == port && streams->stream[id].spec.rate.unit)
			pps += (double)weight_of(&streams->stream[id]);
	return pps;
}

/* Each takes its part of what is left, so that the parts add up exactly. */
void
streams_share(const struct streams *streams, uint64_t count, uint64_t *shares)
{
	for (unsigned int id = 0; id < streams->count; id++) {
		const struct stream *stream = &streams->stream[id];
		uint64_t left = count;
		long double later = 0;

		for (unsigned int other = 0; other < streams->count; other++) {
			if (streams->stream[other].port == stream->port && other < id)
				left -= shares[other];
			else if (streams->stream[other].port == stream->port && other > id)
				later += weight_of(&streams->stream[other]);
		}
		if (count == UINT64_MAX || later == 0)
			shares[id] = count == UINT64_MAX ? UINT64_MAX : left;
		else
			shares[id] =
				llroundl(left * (weight_of(stream) / (weight_of(stream) + later)));
	}
}
