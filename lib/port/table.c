/* SPDX-License-Identifier: BSD-3-Clause */

/* The table of ports, and the steps of a port's life. */
#include "port.h"

struct vn_port *vn_ports[VN_MAX_PORTS];
unsigned int vn_port_count;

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

int
vn_port_open(struct vn_port **result, struct vn_port_spec *spec, int number)
{
	const unsigned int id = lowest_free_id();
	struct vn_port *port = id < VN_MAX_PORTS ? malloc(sizeof(*port)) : NULL;

	*result = port;
	if (!port) {
		const int ret =
			id < VN_MAX_PORTS
				? vn_no_memory()
				: vn_fail(VN_FULL, NULL, "",
					  "%s: too many ports: use at most %d, counting any kernel interface and mirror",
					  spec->name, VN_MAX_PORTS);

		vn_port_spec_free(spec);
		return ret;
	}
	*port = (struct vn_port){
		.id = id,
		.number = number == VN_ANY_NUMBER ? lowest_free_number() : (unsigned int)number,
		.type = spec->type,
		.spec = spec,
		.name = spec->name,
		.node = SOCKET_ID_ANY,
		.source.add = add_counts,
	};
	vn_stats_init(&port->stats);
	vn_stats_add_source(&port->stats, &port->source);
	vn_ports[id] = port;
	vn_port_count = RTE_MAX(vn_port_count, id + 1);
	number_taken[port->number] = true;
	return port->type->open(port);
}

void
vn_port_close(struct vn_port *port)
{
	vn_port_stop(port);
	if (port->detach)
		port->detach(port);
	if (port->type->close)
		port->type->close(port);
	vn_ports[port->id] = NULL;
	number_taken[port->number] = false;
	vn_port_spec_free(port->spec);
	free(port->rxq);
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

void
vn_port_poll(struct vn_port *port)
{
	const bool before = port->carrier;

	if (port->started && port->type->poll)
		port->type->poll(port);
	if (!port->type->traits.logs_carrier && port->carrier != before)
		vn_log("%s: link %s", port->name, before ? "down" : "up");
}

void
vn_ports_poll(void)
{
	struct vn_port *port;

	LIST_FOREACH (port, &polled, polled)
		vn_port_poll(port);
}

int
vn_port_lookup(const char *text, struct vn_port **result)
{
	char number[16];
	const unsigned int wanted = strtoul(text, NULL, 10);
	const bool is_number =
		snprintf(number, sizeof(number), "%u", wanted) > 0 && strcmp(number, text) == 0;

	*result = NULL;
	VN_FOREACH_PORT (port) {
		if (!(is_number && port->number == wanted) && strcmp(text, port->name) != 0 &&
		    !(port->type->has_name && port->type->has_name(port, text)))
			continue;
		if (*result)
			return vn_bad_input("two ports are '%s': name one by its number, %u or %u",
					    text, (*result)->number, port->number);
		*result = port;
	}
	if (!*result)
		return vn_fail(
			VN_NOT_FOUND, NULL, "",
			"no port is '%s': use a port's number, or its name up to the first comma",
			text);
	return 0;
}
