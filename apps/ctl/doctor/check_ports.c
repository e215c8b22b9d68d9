/* SPDX-License-Identifier: BSD-3-Clause */
/* Each port's driver, PCIe link and NUMA node. */
#include "doctor.h"

struct link {
	double speed; /* in GT/s */
	long long width;
};

static void
check_count(const struct host *host, struct report *report)
{
	size_t bound = 0;

	for (size_t i = 0; i < host->port_count; i++)
		bound += host->ports[i].binding != BOUND_ELSEWHERE;
	begin_check(report, "ports", NULL);
	if (host->port_count == 0) {
		found(report, RESULT_FAIL, "no Ethernet PCI device");
		advise(report, "fit a card, or pass one to this machine; virtual ports need none");
		return;
	}
	found(report, bound ? RESULT_OK : RESULT_FAIL, "%zu of %zu on a driver that DPDK can use",
	      bound, host->port_count);
	if (bound == 0)
		advise(report, "bind those that the host can spare, with %s/bind-ports.sh",
		       vn_scripts());
}

static void
check_driver(const struct host *host, struct report *report, const struct port *port)
{
	begin_check(report, "driver", port->address);
	if (port->binding != BOUND_ELSEWHERE) {
		found(report, RESULT_OK, "%s", port->driver);
		return;
	}
	/* A port that nobody named may well be the host's own. */
	found(report, host->named ? RESULT_FAIL : RESULT_WARN, "%s, not a DPDK driver",
	      port->driver[0] ? port->driver : "none");
	advise(report, "%s/bind-ports.sh %s", vn_scripts(), port->address);
}

/* With no link, the files are missing or say "Unknown", and the width is 0 or 255. */
static bool
read_pcie(const struct host *host, const struct port *port, const char *which, struct link *link)
{
	char text[NAME_SIZE];

	read_text(host, text, sizeof(text), PCI_DIR "/%s/%s_link_speed", port->address, which);
	link->speed = strtod(text, NULL);
	link->width = read_number(host, PCI_DIR "/%s/%s_link_width", port->address, which);
	return link->speed >= 1 && link->speed <= 1024 && link->width >= 1 && link->width <= 32;
}

/* The first two generations code 8 bits as 10, and later ones 128 as 130. */
static double
gigabits(const struct link *link)
{
	return link->speed * (double)link->width * (link->speed < 8 ? 8.0 / 10 : 128.0 / 130);
}

static void
check_link(const struct host *host, struct report *report, const struct port *port)
{
	struct link now, most;

	begin_check(report, "pcie", port->address);
	if (!read_pcie(host, port, "current", &now)) {
		found(report, RESULT_WARN, "unknown: a conventional or virtual device has no link");
	} else if (!read_pcie(host, port, "max", &most)) {
		found(report, RESULT_WARN, "x%lld at %g GT/s; the card's best is unknown",
		      now.width, now.speed);
	} else if (now.width < most.width || now.speed < most.speed) {
		found(report, RESULT_WARN, "x%lld at %g GT/s (%.0f Gb/s), of x%lld at %g GT/s",
		      now.width, now.speed, gigabits(&now), most.width, most.speed);
		advise(report, "move the card to a slot wired for x%lld at %g GT/s", most.width,
		       most.speed);
	} else {
		found(report, RESULT_OK, "x%lld at %g GT/s (%.0f Gb/s)", now.width, now.speed,
		      gigabits(&now));
	}
}

static void
check_node(const struct host *host, struct report *report, const struct port *port)
{
	struct cpus local, workers;

	begin_check(report, "numa", port->address);
	if (host->node_count <= 1 && port->node <= 0) {
		found(report, RESULT_OK, "the host has one node");
		return;
	}
	if (port->node < 0) {
		found(report, RESULT_WARN, "unknown: the firmware gives the port no node");
		advise(report, "write its slot's node to /" PCI_DIR "/%s/numa_node", port->address);
		return;
	}
	read_cpus(host, &local, NODE_DIR "/node%lld/cpulist", port->node);
	workers = cpus_both(&local, &host->isolated);
	if (cpus_any(&workers)) {
		found(report, RESULT_OK, "node %lld, with isolated CPUs %s", port->node,
		      cpus_show(&workers).text);
	} else if (!cpus_any(&local)) {
		found(report, RESULT_WARN, "node %lld, which has no known CPU", port->node);
	} else {
		found(report, RESULT_WARN, "node %lld, which has no isolated CPU", port->node);
		advise(report, "isolate some of CPUs %s, and run the port's workers there",
		       cpus_show(&local).text);
	}
}

void
check_ports(const struct host *host, struct report *report)
{
	check_count(host, report);
	for (size_t i = 0; i < host->port_count; i++) {
		check_driver(host, report, &host->ports[i]);
		check_link(host, report, &host->ports[i]);
		check_node(host, report, &host->ports[i]);
	}
}
