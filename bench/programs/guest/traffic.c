/* SPDX-License-Identifier: BSD-3-Clause */
#include "guest.h"
#include "packet/flow.h"
#include "packet/vxlan.h"

#include <err.h>

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_udp.h>

#define WIDEST __attribute__((target_clones("avx2", "default")))

typedef uint64_t __attribute__((vector_size(LINE / 2), aligned(1), may_alias)) half_line;

static const uint16_t imix[] = {60, 590, 60, 60, 590, 60, 1514, 60, 590, 60, 60, 590};

static uint64_t latencies[LATENCIES];
static _Atomic unsigned int latency_count;

static uint8_t *
put_address(uint8_t *to, unsigned int port, unsigned int host)
{
	const uint8_t address[] = {2, 0, port >> 8, port, host >> 8, host};

	return mempcpy(to, address, sizeof(address));
}

/* Returns the frame's length. */
static uint16_t
make_header(uint8_t *frame, unsigned int port, unsigned int host, uint16_t flow, uint16_t len)
{
	const bool tagged = options.vlan && port % 2;
	const rte_be16_t types[] = {RTE_BE16(RTE_ETHER_TYPE_VLAN), rte_cpu_to_be_16(options.vlan),
				    RTE_BE16(RTE_ETHER_TYPE_IPV4)};
	const uint16_t ip_len = len - RTE_ETHER_HDR_LEN;
	struct rte_ipv4_hdr ip = {.version_ihl = RTE_IPV4_VHL_DEF,
				  .total_length = rte_cpu_to_be_16(ip_len),
				  .time_to_live = 64,
				  .next_proto_id = IPPROTO_UDP,
				  .src_addr = RTE_BE32(RTE_IPV4(198, 18, 0, 1)),
				  .dst_addr = RTE_BE32(RTE_IPV4(198, 19, 0, 1))};
	const struct rte_udp_hdr udp = {rte_cpu_to_be_16(9 + flow), RTE_BE16(9),
					rte_cpu_to_be_16(ip_len - sizeof(ip)), 0};
	/* Any odd factor shuffles a power of two. */
	uint8_t *to = put_address(frame, port ^ 1, host * 2654435761U % options.hosts);

	ip.hdr_checksum = rte_ipv4_cksum(&ip);
	to = put_address(to, port, host);
	to = tagged ? mempcpy(to, types, sizeof(types)) : mempcpy(to, &types[2], sizeof(types[2]));
	memcpy(mempcpy(to, &ip, sizeof(ip)), &udp, sizeof(udp));
	return len + tagged * RTE_VLAN_HLEN;
}

/* From 198.18.255.2 to 198.18.255.1. Returns the new length. */
static uint16_t
wrap(uint8_t *frame, uint16_t len)
{
	const struct vn_vxlan_path path = {{2, 0, 0, 0xff, 0, 2},
					   {2, 0, 0, 0xff, 0, 1},
					   {.s6_addr = {[10] = 0xff, 0xff, 198, 18, 255, 2}},
					   {.s6_addr = {[10] = 0xff, 0xff, 198, 18, 255, 1}},
					   VN_VXLAN_PORT,
					   options.vni};
	const uint32_t flow = vn_flow_hash(frame, frame, len);
	struct vn_vxlan_template template;

	vn_vxlan_prepare(&template, &path);
	memmove(frame + template.len, frame, len);
	vn_vxlan_wrap(&template, frame, template.len + len, flow);
	return template.len + len;
}

void
make_frames(struct port *port, unsigned int number)
{
	const unsigned int sizes = options.size ? 1 : RTE_DIM(imix);
	const size_t stride = RTE_ALIGN_CEIL((options.size ?: RTE_ETHER_MAX_LEN) +
						     (options.vlan ? RTE_VLAN_HLEN : 0) +
						     (options.vni ? VN_VXLAN_IPV4_LEN : 0),
					     LINE);
	const unsigned int cycle = port->cycle = options.hosts * options.flows * sizes;
	uint8_t *bytes = aligned_alloc(LINE, cycle * stride);

	port->frames = calloc(cycle + options.burst, sizeof(*port->frames));
	if (!port->frames || !bytes)
		err(1, "no memory for the frames");
	memset(bytes, 0, cycle * stride);
	for (unsigned int i = 0; i < cycle; i++, bytes += stride) {
		const uint16_t len = make_header(bytes, number, i % options.hosts,
						 i / options.hosts % options.flows,
						 options.size ?: imix[i % sizes]);

		port->frames[i] = (struct vecring_frame){
			bytes, options.vni && number % 2 ? wrap(bytes, len) : len};
	}
	for (unsigned int i = 0; i < options.burst; i++)
		port->frames[cycle + i] = port->frames[i];
}

/* These two go in whole lines, as far as any port's buffers allow. No two frames are alike. */
static WIDEST void
fill(uint8_t *frame, uint32_t len)
{
	static uint64_t serial;
	const half_line value = (half_line){0} + ++serial;

	for (size_t i = LINE; i < len; i += LINE) {
		*(half_line *)(frame + i) = value;
		*(half_line *)(frame + i + LINE / 2) = value;
	}
}

static WIDEST void
sum_up(const uint8_t *frame, uint32_t len)
{
	static volatile half_line result;
	half_line sum = {0};

	for (size_t i = LINE; i < len; i += LINE)
		sum += *(const half_line *)(frame + i) ^ *(const half_line *)(frame + i + LINE / 2);
	result = sum;
	(void)result;
}

void
write_payload(uint8_t *frame, uint32_t len)
{
	fill(frame, len);
}

void
read_payload(const uint8_t *frame, uint32_t len)
{
	sum_up(frame, len);
}

void
note_latency(uint64_t stamp)
{
	const unsigned int count = latency_count;

	if (count < LATENCIES) {
		latencies[count] = rte_rdtsc() - stamp;
		latency_count++;
	}
}

static int
compare(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

uint64_t
take_median_latency(void)
{
	const unsigned int count = latency_count;
	uint64_t median;

	qsort(latencies, count, sizeof(*latencies), compare);
	median = count ? latencies[count / 2] : 0;
	latency_count = 0;
	return median;
}
