/* SPDX-License-Identifier: BSD-3-Clause */
#include "neighbour.h"

#include <arpa/inet.h>
#include <sys/eventfd.h>

#include <rte_ring.h>

#include "packet/mbuf.h"
#include "query.h"
#include "sched/stop.h"

#define RING_SIZE 256
#define ASK_EVERY (250 * VN_MS)
#define ASK_FOR (5 * VN_SECOND)
#define KNOWN (1ULL << 63)

/* Addresses that a port answers for. */
struct identity {
	struct field addresses;
	struct vlans vlans;
	uint8_t mac[RTE_ETHER_ADDR_LEN];
};

struct neighbour {
	struct vn_task task;
	struct vn_queue *txq;
	const struct senders *senders;
	unsigned int identity_count;
	struct identity identities[2 * MAX_STREAMS];
	const struct field *gateway;  /* or NULL */
	const struct identity *asker; /* of the same IP version */
	_Atomic uint64_t gateway_mac;
	_Atomic uint64_t asked, answered, unanswered, heard;
	struct rte_ring *ring;
	struct vn_tx_buffer buffer;
};

bool
gateways_parse(struct vn_value *value)
{
	struct gateways *gateways = value->field;
	struct field *address = &gateways->address[gateways->count];

	if (gateways->count == VN_MAX_DEVICES)
		return vn_reject(value, "too many gateways: give one for each port");
	gateways->count++;
	value->adds = true;
	address->given = strcasecmp(value->text, "none") != 0;
	return !address->given || field_scan_ip(address, value->text) ||
	       vn_reject(value, "use one IPv4 or IPv6 address, or none");
}

bool
neighbour_post(struct neighbour *neighbour, const uint8_t *frame, size_t len)
{
	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(neighbour->txq->port->pool);

	if (!mbuf || !vn_mbuf_append(mbuf, frame, len) ||
	    rte_ring_enqueue(neighbour->ring, mbuf) < 0) {
		rte_pktmbuf_free(mbuf);
		return false;
	}
	eventfd_write(neighbour->task.fd, 1);
	return true;
}

static bool
post(struct neighbour *neighbour, const struct query *query)
{
	uint8_t frame[QUERY_MAX_LEN];

	return neighbour_post(neighbour, frame, query_write(query, frame));
}

static void
answer(struct neighbour *neighbour, const struct query *question)
{
	for (unsigned int i = 0; i < neighbour->identity_count; i++) {
		const struct identity *identity = &neighbour->identities[i];
		struct query reply = *question;

		if (!field_contains(&identity->addresses, question->target, question->size))
			continue;
		reply.is_reply = true;
		memcpy(reply.sender_mac, identity->mac, sizeof(reply.sender_mac));
		memcpy(reply.target_mac, question->sender_mac, sizeof(reply.target_mac));
		memcpy(reply.sender, question->target, question->size);
		memcpy(reply.target, question->sender, question->size);
		(*(post(neighbour, &reply) ? &neighbour->answered : &neighbour->unanswered))++;
		neighbour->heard++;
		return;
	}
}

void
neighbour_receive(struct neighbour *neighbour, const uint8_t *frame, size_t len)
{
	const struct field *gateway = neighbour->gateway;
	uint64_t mac = KNOWN;
	struct query query;

	if (!query_read(&query, frame, len))
		return;
	if (query.is_reply && gateway && field_contains(gateway, query.sender, query.size)) {
		memcpy(&mac, query.sender_mac, sizeof(query.sender_mac));
		neighbour->gateway_mac = mac;
		neighbour->heard++;
	}
	/* A range may take in the gateway's address, and an announcement asks nothing. */
	if (!query.is_reply && !(gateway && field_contains(gateway, query.target, query.size)) &&
	    memcmp(query.sender, query.target, query.size) != 0)
		answer(neighbour, &query);
}

static enum vn_task_state
send_queries(struct vn_task *task)
{
	struct neighbour *neighbour = container_of(task, struct neighbour, task);
	struct vn_tx_buffer *buffer = &neighbour->buffer;
	const bool stopping = neighbour->senders->over;

	if (buffer->count == 0)
		vn_tx_buffer_filled(buffer,
				    rte_ring_sc_dequeue_burst(neighbour->ring,
							      (void **)buffer->mbufs, 32, NULL));
	if (buffer->count == 0)
		return stopping ? VN_DONE : VN_WAIT_FD;
	if (vn_send_in_turn(buffer, neighbour->txq) > 0)
		return VN_BUSY;
	if (!stopping)
		return VN_WAIT_TX;
	vn_tx_buffer_give_up(buffer, neighbour->txq);
	return VN_BUSY;
}

static void
add_identity(struct neighbour *neighbour, const struct stream_spec *spec, enum field_id which)
{
	const struct field *mac = &spec->fields[SRC_MAC];
	struct identity *identity = &neighbour->identities[neighbour->identity_count++];

	*identity = (struct identity){spec->fields[which], spec->vlans, {0}};
	memcpy(identity->mac,
	       which == SRC_IP && mac->count == 1 ? mac->first
						  : neighbour->txq->port->mac.addr_bytes,
	       sizeof(identity->mac));
}

/* A port that sends has its streams' sources. One that only receives has their destinations. */
static void
add_identities(struct neighbour *neighbour, const struct streams *streams)
{
	for (unsigned int id = 0; id < streams->count; id++)
		if (streams->stream[id].port == neighbour->txq->port)
			add_identity(neighbour, &streams->stream[id].spec, SRC_IP);
	for (unsigned int i = 0, sends = neighbour->identity_count;
	     !sends && i < streams->options->spec_count; i++)
		add_identity(neighbour, &streams->options->specs[i], DST_IP);
}

static const struct identity *
identity_for(const struct neighbour *neighbour, const struct field *gateway)
{
	for (unsigned int i = 0; i < neighbour->identity_count; i++)
		if (neighbour->identities[i].addresses.size == gateway->size)
			return &neighbour->identities[i];
	return NULL;
}

static void
read_counters(const struct vn_group *group, uint64_t *values)
{
	const struct neighbours *neighbours = group->context;

	VN_FOREACH_PORT (port) {
		values[0] += neighbours->of_port[port->id]->asked;
		values[1] += neighbours->of_port[port->id]->answered;
		values[2] += neighbours->of_port[port->id]->unanswered;
	}
}

/* The port's first transmit queue belongs to its sender's worker, if it has a sender. */
static struct neighbour *
add_neighbour(const struct senders *senders, struct vn_port *port)
{
	const size_t ring_offset = RTE_CACHE_LINE_ROUNDUP(sizeof(struct neighbour));
	const struct vn_task *sender = port->txq->waker.task;
	struct neighbour *neighbour = vn_task_new(
		ring_offset + rte_ring_get_memsize(RING_SIZE),
		sender ? sender->worker : senders->count + port->id * port->queues, send_queries);

	if (!neighbour)
		return NULL;
	vn_task_bind(&neighbour->task, NULL, port->txq);
	neighbour->txq = port->txq;
	neighbour->senders = senders;
	neighbour->task.fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	neighbour->task.seldom = true;
	neighbour->ring = RTE_PTR_ADD(neighbour, ring_offset);
	rte_ring_init(neighbour->ring, "neighbour", RING_SIZE, RING_F_SC_DEQ);
	port->extra_mbufs += RING_SIZE;
	return neighbour;
}

static int
set_gateway(struct neighbour *neighbour, const struct field *gateway)
{
	if (!gateway->given)
		return 0;
	neighbour->gateway = gateway;
	neighbour->asker = identity_for(neighbour, gateway);
	if (!neighbour->asker)
		return vn_bad_option(
			"gateway",
			"the --gateway of %s and its streams differ in IP version: make them agree",
			neighbour->txq->port->name);
	return 0;
}

int
neighbours_plan(struct neighbours *neighbours, const struct gateways *gateways,
		const struct senders *senders, const struct streams *streams,
		struct vn_stats *stats)
{
	static const char *const names[] = {"asked", "answered", "unanswered", NULL};

	if (gateways->count > vn_port_count)
		return vn_bad_option("gateway",
				     "%u gateways for %u ports: give one --gateway for each port",
				     gateways->count, vn_port_count);
	VN_FOREACH_PORT (port) {
		struct neighbour *neighbour = neighbours->of_port[port->id] =
			add_neighbour(senders, port);

		if (!neighbour)
			return -VN_FAILED;
		add_identities(neighbour, streams);
		if (set_gateway(neighbour, &gateways->address[port->id]) < 0)
			return -VN_INVALID;
	}
	neighbours->group = (struct vn_group){.section = "neighbours",
					      .names = names,
					      .quiet = true,
					      .read = read_counters,
					      .context = neighbours};
	vn_stats_add_group(stats, &neighbours->group);
	return 0;
}

static void
ask(struct neighbour *neighbour)
{
	const struct identity *identity = neighbour->asker;
	struct query query = {.size = neighbour->gateway->size};

	query.tags_len = put_tags(query.tags, &identity->vlans, 0) - query.tags;
	memcpy(query.sender_mac, identity->mac, sizeof(query.sender_mac));
	memcpy(query.sender, identity->addresses.first, query.size);
	memcpy(query.target, neighbour->gateway->first, query.size);
	/* The first address of a prefix is the network's, and the second is often the router's. */
	for (uint64_t left = identity->addresses.count;
	     left > 1 && (query.sender[query.size - 1] == 0 ||
			  memcmp(query.sender, query.target, query.size) == 0);
	     left--)
		query.sender[query.size - 1]++;
	neighbour->asked += post(neighbour, &query);
}

static int
resolve(struct neighbour *neighbour, struct streams *streams)
{
	const struct vn_port *port = neighbour->txq->port;
	char address[INET6_ADDRSTRLEN], text[RTE_ETHER_ADDR_FMT_SIZE];
	const uint64_t start = vn_now();
	struct rte_ether_addr mac;

	inet_ntop(neighbour->gateway->size == 4 ? AF_INET : AF_INET6, neighbour->gateway->first,
		  address, sizeof(address));
	for (uint64_t next = start; !neighbour->gateway_mac;
	     senders_pause(neighbour->senders, VN_MS)) {
		if (vn_stopping())
			return -EINTR;
		if (vn_now() - start > ASK_FOR)
			return vn_failure(
				"%s: the gateway %s did not answer in 5 s: check it, --vlan and the "
				"port's own address, or give --dst-mac",
				port->name, address);
		if (vn_now() >= next) {
			ask(neighbour);
			next += ASK_EVERY;
		}
	}
	memcpy(&mac, &(uint64_t){neighbour->gateway_mac}, sizeof(mac));
	rte_ether_format_addr(text, sizeof(text), &mac);
	vn_log("%s: the gateway %s is at %s", port->title, address, text);
	for (unsigned int id = 0; id < streams->count; id++) {
		struct stream *stream = &streams->stream[id];
		struct field *destination = &stream->spec.fields[DST_MAC];

		if (stream->port == port && destination->count == 1) {
			memcpy(destination->first, &mac, sizeof(mac));
			stream->has_gateway = true;
		}
	}
	return 0;
}

int
neighbours_resolve(const struct neighbours *neighbours, struct streams *streams)
{
	int ret = 0;

	VN_FOREACH_PORT (port) {
		struct neighbour *neighbour = neighbours->of_port[port->id];

		if (ret == 0 && neighbour && neighbour->gateway)
			ret = resolve(neighbour, streams);
	}
	return ret;
}

void
neighbours_ask(const struct neighbours *neighbours)
{
	VN_FOREACH_PORT (port)
		if (neighbours->of_port[port->id]->gateway)
			ask(neighbours->of_port[port->id]);
}

uint64_t
neighbours_heard(const struct neighbours *neighbours)
{
	uint64_t heard = 0;

	VN_FOREACH_PORT (port)
		heard += neighbours->of_port[port->id]->heard;
	return heard;
}
