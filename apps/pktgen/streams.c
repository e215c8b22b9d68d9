/* SPDX-License-Identifier: BSD-3-Clause */

/* Putting the streams on the ports. */
#include <math.h>

#include "pktgen.h"

#define CHECKSUM_OFFLOADS                                                                          \
	(RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM |                            \
	 RTE_ETH_TX_OFFLOAD_TCP_CKSUM)

/* Ports pair up as in l2fwd. NULL for an odd one. */
static const struct vn_port *
partner_of(const struct vn_runtime *rt, const struct vn_port *port)
{
	const size_t index = (port - rt->ports) ^ 1;

	return index < rt->port_count ? &rt->ports[index] : NULL;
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
	return spec_reject(spec,
			   "--size %u is above the MTU of %s: use at most %u, or add --mtu %u",
			   size, stream->port->name, most, stream->port->mtu + size - most);
}

static int
reject_percentage(const struct stream *stream)
{
	return spec_reject(
		&stream->spec,
		"--rate %g%%: %s has no known speed; give an absolute rate, such as 1Mpps or 5Gbps%s",
		stream->spec.rate.value, stream->port->name,
		stream->port->kind == VN_PORT_VECRING ? ", or add speed= to the link" : "");
}

static void
choose_macs(const struct pktgen *pktgen, struct stream *stream)
{
	const struct vn_port *partner = partner_of(pktgen->rt, stream->port);
	struct field *fields = stream->spec.fields;

	if (!fields[SRC_MAC].given)
		memcpy(fields[SRC_MAC].first, &stream->port->mac, RTE_ETHER_ADDR_LEN);
	if (!fields[DST_MAC].given && partner && !pktgen->replay.path)
		memcpy(fields[DST_MAC].first, &partner->mac, RTE_ETHER_ADDR_LEN);
}

static int
add_stream(struct pktgen *pktgen, const struct stream_spec *spec, struct vn_port *port)
{
	struct stream *stream = &pktgen->streams[pktgen->stream_count];

	if (pktgen->stream_count == MAX_STREAMS)
		return vn_bad_input("too many streams: use at most %d, counting each on every port "
				    "that sends it",
				    MAX_STREAMS);
	*stream = (struct stream){.id = pktgen->stream_count++,
				  .spec = *spec,
				  .port = port,
				  .stamped = pktgen->measure.on};
	port->needs_zeros = true;
	choose_macs(pktgen, stream);
	if (spec->rate.unit == RATE_PERCENT && !vn_port_can_have_speed(port))
		return reject_percentage(stream);
	return check_size(stream);
}

static int
place(struct pktgen *pktgen, const struct stream_spec *spec)
{
	const struct stream_spec reversed = spec_reverse(spec);
	struct vn_runtime *rt = pktgen->rt;
	const unsigned int before = pktgen->stream_count;
	int ret = 0;

	for (unsigned int i = 0; ret == 0 && i < rt->port_count; i++) {
		if (spec->port ? rt->ports[i].number == spec->port - 1 : i == 0 || pktgen->bidir)
			ret = add_stream(pktgen, spec->port || i % 2 == 0 ? spec : &reversed,
					 &rt->ports[i]);
	}
	if (ret == 0 && pktgen->stream_count == before)
		return spec_reject(spec,
				   "port %" PRIu64 " is not in use: add it, or correct the number",
				   spec->port - 1);
	return ret;
}

static int
check_rates(const struct pktgen *pktgen, const struct stream *stream)
{
	for (const struct stream *other = pktgen->streams; other < stream; other++)
		if (other->port == stream->port &&
		    !other->spec.rate.unit != !stream->spec.rate.unit)
			return spec_reject(
				stream->spec.rate.unit ? &other->spec : &stream->spec,
				"it has no rate, and would crowd out those that have: give it one");
	return 0;
}

/* Frames that never change have their checksums for nothing, and keep a NIC's vector path. */
static int
choose_checksums(const struct pktgen *pktgen, const struct stream *stream)
{
	struct vn_port *port = stream->port;
	const bool insist = pktgen->checksums == CHECKSUMS_HARDWARE;

	/* vecring would only do in software, and over the whole payload, what is quick here. */
	if (insist || (pktgen->checksums != CHECKSUMS_SOFTWARE && port->kind != VN_PORT_VECRING &&
		       (spec_varies(&stream->spec) || stream->stamped)))
		vn_port_use_offloads(port, 0, CHECKSUM_OFFLOADS);
	if (insist && !(port->conf.txmode.offloads & CHECKSUM_OFFLOADS))
		return vn_bad_input("--checksums hardware: %s has no such offload; use auto",
				    port->name);
	return 0;
}

int
streams_plan(struct pktgen *pktgen)
{
	int ret = 0;

	for (unsigned int i = 0; ret == 0 && i < pktgen->spec_count; i++)
		ret = place(pktgen, &pktgen->specs[i]);
	for (unsigned int id = 0; ret == 0 && id < pktgen->stream_count; id++) {
		ret = check_rates(pktgen, &pktgen->streams[id]);
		if (ret == 0)
			ret = choose_checksums(pktgen, &pktgen->streams[id]);
	}
	return ret;
}

void
streams_open(struct pktgen *pktgen)
{
	bool long_heads = false;

	for (unsigned int id = 0; id < pktgen->stream_count; id++)
		long_heads |= spec_min_size(&pktgen->streams[id].spec, pktgen->measure.on) >
			      STREAM_HEAD / 2 + FCS;
	for (unsigned int id = 0; id < pktgen->stream_count; id++) {
		struct stream *stream = &pktgen->streams[id];

		stream->pool = stream->port->zeros;
		stream->long_heads = long_heads;
		stream->chains = sizes_largest(&stream->spec.sizes) - FCS + RTE_PKTMBUF_HEADROOM >
				 rte_pktmbuf_data_room_size(stream->pool);
	}
}

int
streams_resolve_rates(struct pktgen *pktgen)
{
	for (unsigned int id = 0; id < pktgen->stream_count; id++) {
		struct stream *stream = &pktgen->streams[id];
		struct rate *rate = &stream->spec.rate;

		if (rate->unit == RATE_PERCENT && stream->port->link_mbps == 0)
			return reject_percentage(stream);
		if (rate->unit == RATE_PERCENT)
			*rate = (struct rate){RATE_BITS,
					      rate->value * stream->port->link_mbps * 1e4};
	}
	return 0;
}

static long double
weight_of(const struct stream *stream)
{
	const struct rate rate = stream->spec.rate;

	if (rate.unit != RATE_BITS)
		return rate.unit ? rate.value : 1;
	return rate.value * stream->cycle.count /
	       (double)stream->cycle.bits_before[stream->cycle.count];
}

/* Each takes its part of what is left, so that the parts add up exactly. */
void
streams_share(const struct pktgen *pktgen, uint64_t count, uint64_t *shares)
{
	for (unsigned int id = 0; id < pktgen->stream_count; id++) {
		const struct stream *stream = &pktgen->streams[id];
		uint64_t left = count;
		long double later = 0;

		for (unsigned int other = 0; other < pktgen->stream_count; other++) {
			if (pktgen->streams[other].port == stream->port && other < id)
				left -= shares[other];
			else if (pktgen->streams[other].port == stream->port && other > id)
				later += weight_of(&pktgen->streams[other]);
		}
		if (count == NO_COUNT || later == 0)
			shares[id] = count == NO_COUNT ? NO_COUNT : left;
		else
			shares[id] =
				llroundl(left * (weight_of(stream) / (weight_of(stream) + later)));
	}
}
