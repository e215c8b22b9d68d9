/* SPDX-License-Identifier: BSD-3-Clause */

/* The table of ports, and the steps of a port's life. */
#include "packet/savefile.h"
#include "port.h"

struct vn_port *vn_ports[VN_MAX_PORTS];
unsigned int vn_port_count;

static int
do_nothing(struct vn_port *port __rte_unused)
{
	return 0;
}

static uint16_t
refuse(void *context __rte_unused, struct rte_mbuf **mbufs __rte_unused,
       uint16_t count __rte_unused)
{
	return 0;
}

static int
start_refusing(struct vn_port *port)
{
	for (unsigned int i = 0; i < port->senders; i++)
		port->txq[i].burst = refuse;
	return 0;
}

/* It receives nothing and takes nothing, so frames for it count as for any port without carrier. */
static const struct vn_port_type no_device = {.traits = {.absent = true, .logs_carrier = true},
					      .open = do_nothing,
					      .start = start_refusing};

static bool number_taken[VN_MAX_PORTS];
static LIST_HEAD(, vn_port) polled;

uint64_t
vn_port_counter(const struct vn_port *port, vn_counter_t counter)
{
	uint64_t sum = port->type->counter ? port->type->counter(port, counter) : 0;

	for (unsigned int i = 0; i < port->rx_queues; i++)
		sum += port->rxq[i].counters[counter];
	for (unsigned int i = 0; i < port->senders; i++)
		sum += port->txq[i].counters[counter];
	return sum;
}

uint64_t
vn_ports_total(vn_counter_t counter)
{
	uint64_t sum = 0;

	VN_FOREACH_PORT (port)
		sum += vn_port_counter(port, counter);
	return sum;
}

static void
add_counts(const struct vn_source *source, uint64_t *counts)
{
	const struct vn_port *port = container_of(source, const struct vn_port, source);

	for (vn_counter_t counter = 0; counter < vn_counter_count; counter++)
		counts[counter] += vn_port_counter(port, counter);
}

static void
read_offload(const struct vn_group *group, uint64_t *values)
{
	const struct vn_port *port = group->context;

	values[0] += port->segmented;
	values[1] += port->segments;
	for (unsigned int i = 0; i < port->senders; i++) {
		values[0] += port->txq[i].segmented;
		values[1] += port->txq[i].segments;
	}
}

static void
add_offload_group(struct vn_port *port)
{
	static const char *const names[] = {"segmented", "segments", NULL};

	port->offload = (struct vn_group){.section = "offload",
					  .names = names,
					  .quiet = true,
					  .read = read_offload,
					  .context = port};
	vn_stats_add_group(&port->stats, &port->offload);
}

static unsigned int
lowest_free_id(void)
{
	unsigned int id = 0;

	while (id < vn_port_count && vn_ports[id])
		id++;
	return id;
}

/* There are as many numbers as ids, so one is free if an id is. */
static unsigned int
lowest_free_number(void)
{
	return (const bool *)memchr(number_taken, false, sizeof(number_taken)) - number_taken;
}

void
vn_port_take_spec(struct vn_port *port, struct vn_port_spec *spec)
{
	port->spec = spec;
	port->name = spec->name;
	spec->port = port;
	spec->number = (int)port->number;
	if (spec->label)
		snprintf(port->title, sizeof(port->title), "[%.*s] %s", VN_MAX_LABEL, spec->label,
			 spec->name);
	else
		snprintf(port->title, sizeof(port->title), "%s", spec->name);
}

static unsigned int
choose_number(const struct vn_port_spec *spec, int number)
{
	if ((number == VN_ANY_NUMBER || number_taken[number]) && vn_port_policy.last_number)
		number = vn_port_policy.last_number(spec->identity);
	return number == VN_ANY_NUMBER || number_taken[number] ? lowest_free_number()
							       : (unsigned int)number;
}

int
vn_port_make(struct vn_port **result, struct vn_port_spec *spec, int number)
{
	const unsigned int most = vn_port_policy.switching ? VN_MAX_PORTS : VN_MAX_DEVICES;
	unsigned int id = lowest_free_id();
	struct vn_port *port = *result = id < most ? malloc(sizeof(*port)) : NULL;

	if (id == VN_MAX_PORTS)
		return vn_fail(VN_FULL, NULL, "", VN_TOO_MANY_PORTS, spec->name, VN_MAX_PORTS);
	if (id == most)
		return vn_fail(
			VN_FULL, spec->section, "",
			"%s: too many ports: DPDK here takes %d devices, and only a switch has more ports",
			spec->name, VN_MAX_DEVICES);
	if (!port)
		return vn_no_memory();
	*port = (struct vn_port){
		.number = choose_number(spec, number),
		.source.add = add_counts,
		.type = &no_device,
		.node = SOCKET_ID_ANY,
	};
	/* So that ports are listed in the order of their numbers. Only a switch copes with gaps. */
	if (vn_port_policy.switching && !vn_ports[port->number])
		id = port->number;
	port->id = id;
	vn_port_take_spec(port, spec);
	vn_stats_init(&port->stats);
	vn_stats_add_source(&port->stats, &port->source);
	if (vn_port_policy.switching)
		add_offload_group(port);
	vn_ports[id] = port;
	vn_port_count = RTE_MAX(vn_port_count, id + 1);
	number_taken[port->number] = true;
	return 0;
}

int
vn_port_open_device(struct vn_port *port)
{
	const char *absence = vn_spec_may_wait(port->spec) ? vn_spec_absence(port->spec) : NULL;

	snprintf(port->absence, sizeof(port->absence), "%s", absence ?: "");
	port->type = absence ? &no_device : port->spec->type;
	port->link_type = LINKTYPE_ETHERNET;
	return port->type->open(port);
}

int
vn_port_open(struct vn_port **result, struct vn_port_spec *spec, int number)
{
	const int ret = vn_port_make(result, spec, number);

	if (ret < 0)
		vn_port_spec_free(spec);
	return ret ?: vn_port_open_device(*result);
}

void
vn_port_close_device(struct vn_port *port)
{
	const size_t lasting = offsetof(struct vn_port, rxq);

	vn_port_stop(port);
	if (port->detach)
		port->detach(port);
	if (port->rxq)
		add_counts(&port->source, port->stats.retired.counts);
	for (unsigned int i = 0; i < port->senders; i++) {
		port->segmented += port->txq[i].segmented;
		port->segments += port->txq[i].segments;
	}
	if (port->type->close)
		port->type->close(port);
	free(port->rxq);
	memset((char *)port + lasting, 0, sizeof(*port) - lasting);
	port->type = &no_device;
	port->node = SOCKET_ID_ANY;
}

void
vn_port_close(struct vn_port *port)
{
	vn_port_close_device(port);
	vn_ports[port->id] = NULL;
	number_taken[port->number] = false;
	vn_port_spec_free(port->spec);
	free(port);
}

int
vn_port_commit(struct vn_port *port)
{
	return port->type->commit ? port->type->commit(port) : 0;
}

int
vn_port_start(struct vn_port *port)
{
	const int ret = port->type->start(port);

	if (ret < 0 && port->type->stop)
		port->type->stop(port);
	if (ret < 0)
		return ret;
	port->started = true;
	vn_queues_share(port->txq, port->tx_queues, port->senders);
	if (port->type->poll)
		LIST_INSERT_HEAD(&polled, port, polled);
	if (port->disabled && port->type->set_up)
		port->type->set_up(port, false);
	return 0;
}

void
vn_port_stop(struct vn_port *port)
{
	if (!port->started)
		return;
	port->started = false;
	if (port->type->poll)
		LIST_REMOVE(port, polled);
	if (port->type->stop)
		port->type->stop(port);
	port->carrier = false;
}

static void
poll_with(struct vn_port *port, void (*poll)(struct vn_port *port))
{
	const bool before = port->carrier;

	if (port->started && poll)
		poll(port);
	if (port->disabled)
		port->carrier = false;
	if (!port->type->traits.logs_carrier && port->carrier != before)
		vn_log("%s: link %s", port->title, before ? "down" : "up");
}

void
vn_port_poll(struct vn_port *port)
{
	poll_with(port, port->type->poll);
}

void
vn_port_poll_carrier(struct vn_port *port)
{
	poll_with(port, port->type->poll_carrier ?: port->type->poll);
}

void
vn_ports_poll(void)
{
	struct vn_port *port;

	LIST_FOREACH (port, &polled, polled)
		vn_port_poll(port);
}

void
vn_port_reconfigure(struct vn_port *port)
{
	if (port->type->reconfigure)
		port->type->reconfigure(port);
}

void
vn_port_disable(struct vn_port *port, bool disabled)
{
	if (port->disabled == disabled)
		return;
	port->disabled = disabled;
	/* A device that cannot come up again is opened anew, which also says why. */
	if (port->started && port->type->set_up && port->type->set_up(port, !disabled) < 0 &&
	    !disabled)
		port->lost = !port->spec->found;
	vn_port_poll(port);
}

struct vn_port *
vn_port_of_identity(const char *identity)
{
	VN_FOREACH_PORT (port)
		if (strcmp(port->spec->identity, identity) == 0)
			return port;
	return NULL;
}
