/* SPDX-License-Identifier: BSD-3-Clause */
#include "placement.h"

#include <stdarg.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <rte_pci.h>

#include "ports/ethdev/quirks.h"

#define LINE_SIZE 4096

/* A file's first line, or nothing. */
__attribute__((format(printf, 2, 3))) static char *
read_line(char line[LINE_SIZE], const char *format, ...)
{
	va_list arguments;
	FILE *file;

	va_start(arguments, format);
	vsnprintf(line, LINE_SIZE, format, arguments);
	va_end(arguments);
	file = fopen(line, "re");
	if (!file || !fgets(line, LINE_SIZE, file))
		line[0] = '\0';
	if (file)
		fclose(file);
	line[strcspn(line, "\n")] = '\0';
	return line;
}

static cpu_set_t
isolated_cpus(void)
{
	char line[LINE_SIZE];
	cpu_set_t cpus;

	vn_scan_cpus(read_line(line, "/sys/devices/system/cpu/isolated"), &cpus);
	return cpus;
}

static cpu_set_t
both(cpu_set_t a, cpu_set_t b)
{
	CPU_AND(&a, &a, &b);
	return a;
}

static cpu_set_t
without(cpu_set_t a, cpu_set_t b)
{
	b = both(a, b);
	CPU_XOR(&a, &a, &b);
	return a;
}

static bool
is_empty(cpu_set_t cpus)
{
	return CPU_COUNT(&cpus) == 0;
}

static cpu_set_t
or_else(cpu_set_t preferred, cpu_set_t other)
{
	return is_empty(preferred) ? other : preferred;
}

static cpu_set_t
every_cpu(void)
{
	cpu_set_t cpus;

	return *(cpu_set_t *)memset(&cpus, 0xff, sizeof(cpus));
}

/* An isolated CPU is missing from our affinity mask, but we may still ask for it. */
static cpu_set_t
obtainable_cpus(const struct vn_runtime *rt)
{
	cpu_set_t cpus = every_cpu();

	sched_setaffinity(0, sizeof(cpus), &cpus);
	sched_getaffinity(0, sizeof(cpus), &cpus);
	sched_setaffinity(0, sizeof(cpus), &rt->allowed_cpus);
	return cpus;
}

/* Of -i, or of the EAL's -a. */
static bool
find_first_device(const struct vn_settings *settings, struct rte_pci_addr *address)
{
	for (int i = 0; i < settings->eal.count; i++) {
		const char *word = settings->eal.word[i], *text = "";
		char name[32];

		if (strcmp(word, "-a") == 0 || strcmp(word, "--allow") == 0)
			text = i + 1 < settings->eal.count ? settings->eal.word[i + 1] : "";
		else if (strncmp(word, "-a", 2) == 0 || strncmp(word, "--allow=", 8) == 0)
			text = word + (word[1] == 'a' ? 2 : 8);
		snprintf(name, sizeof(name), "%.*s", (int)strcspn(text, ","), text);
		if (rte_pci_addr_parse(name, address) == 0)
			return true;
	}
	for (unsigned int i = 0; i < settings->ports.count; i++) {
		const struct vn_port_spec *spec = settings->ports.section[i]->parsed;

		if (spec->type->traits.needs_dma)
			return rte_pci_addr_parse(spec->name, address) == 0;
	}
	return false;
}

static cpu_set_t
near_cpus(const struct vn_settings *settings)
{
	char line[LINE_SIZE], name[PCI_PRI_STR_SIZE];
	struct rte_pci_addr address;
	cpu_set_t cpus;

	if (!find_first_device(settings, &address))
		return every_cpu();
	rte_pci_device_name(&address, name, sizeof(name));
	vn_scan_cpus(read_line(line, "%s/%s/local_cpulist", vn_pci_directory(), name), &cpus);
	return or_else(cpus, every_cpu());
}

/*
 * The scheduler moves nothing off an isolated CPU, so two programs must not both pick one. A
 * socket's abstract name is a lock that any user can take, and that ends with the process.
 */
static bool
claim(int cpu)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	char siblings[LINE_SIZE];

	/* Hyper-threads share a core's speed, so it is the core that is claimed. */
	read_line(siblings, "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "vecnet-core-%ld",
		 siblings[0] != '\0' ? strtol(siblings, NULL, 10) : cpu);
	if (fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return true;
	if (fd >= 0)
		close(fd);
	return false;
}

static int
check_chosen(const cpu_set_t *chosen, cpu_set_t obtainable)
{
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, chosen) && !CPU_ISSET(cpu, &obtainable))
			return vn_bad_option("cpus",
					     "--cpus: CPU %d is offline or outside this process's "
					     "cpuset: choose from those that lscpu lists",
					     cpu);
	return 0;
}

int
vn_placement_choose(const struct vn_runtime *rt, struct vn_placement *placement)
{
	const cpu_set_t obtainable = obtainable_cpus(rt), isolated = isolated_cpus();
	const cpu_set_t near = near_cpus(&rt->settings),
			shared = without(rt->allowed_cpus, isolated);
	/* Whoever has narrowed the mask, as taskset does, means it. */
	const bool narrowed = !is_empty(without(without(obtainable, isolated), rt->allowed_cpus));
	const cpu_set_t offered =
		both(both(isolated, near), narrowed ? rt->allowed_cpus : obtainable);

	*placement = (struct vn_placement){rt->settings.cpus, true, rt->settings.queues};
	if (!is_empty(placement->cpus))
		return check_chosen(&placement->cpus, obtainable);
	for (int cpu = 0;
	     cpu < CPU_SETSIZE && CPU_COUNT(&placement->cpus) < (int)placement->workers; cpu++)
		if (CPU_ISSET(cpu, &offered) && claim(cpu))
			CPU_SET(cpu, &placement->cpus);
	if (is_empty(placement->cpus)) {
		placement->pinned = false;
		placement->cpus = or_else(both(shared, near), or_else(shared, rt->allowed_cpus));
	}
	return 0;
}

void
vn_placement_claim(void)
{
	const cpu_set_t isolated = isolated_cpus();
	unsigned int lcore;

	RTE_LCORE_FOREACH (lcore) {
		const cpu_set_t cpus = both(rte_lcore_cpuset(lcore), isolated);

		for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
			if (CPU_ISSET(cpu, &cpus))
				claim(cpu);
	}
}

void
vn_placement_for_control(const struct vn_runtime *rt, cpu_set_t *cpus)
{
	const cpu_set_t shared =
		or_else(without(rt->allowed_cpus, isolated_cpus()), rt->allowed_cpus);
	unsigned int lcore;

	*cpus = shared;
	RTE_LCORE_FOREACH (lcore)
		*cpus = without(*cpus, rte_lcore_cpuset(lcore));
	*cpus = or_else(*cpus, shared);
}

struct whereabouts {
	char text[48];
	int node; /* -1 if it is on any of several CPUs */
};

static struct whereabouts
find_whereabouts(unsigned int lcore)
{
	const cpu_set_t cpus = rte_lcore_cpuset(lcore), isolated = isolated_cpus();
	struct whereabouts found = {.node = CPU_COUNT(&cpus) == 1 ? 0 : -1};
	char path[64];
	int cpu = 0;

	if (found.node < 0) {
		sprintf(found.text, "any of %d CPUs", CPU_COUNT(&cpus));
		return found;
	}
	while (!CPU_ISSET(cpu, &cpus))
		cpu++;
	for (unsigned int i = 0; i < rte_socket_count(); i++) {
		snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/node%d", cpu,
			 rte_socket_id_by_idx(i));
		if (access(path, F_OK) == 0)
			found.node = rte_socket_id_by_idx(i);
	}
	sprintf(found.text, "%sCPU %d", CPU_ISSET(cpu, &isolated) ? "isolated " : "", cpu);
	return found;
}

static void
describe_port(const struct vn_port *port, const struct whereabouts *workers)
{
	const int node = port->pool->socket_id;
	char text[VN_MAX_QUEUES * 96];
	int len = sprintf(text, node < 0 ? "any node" : "node %d", node);

	for (unsigned int i = 0; i < port->queues; i++) {
		/* Its receiving task, or else one that sends on it. */
		const struct vn_task *task = (i < port->rx_queues ? port->rxq[i].waker.task : NULL)
						     ?: port->txq[i].waker.task;
		const struct whereabouts *worker = task ? &workers[task->worker] : NULL;

		if (worker)
			len += sprintf(text + len, ", queue %u on %s", i, worker->text);
		if (worker && worker->node >= 0)
			len += sprintf(text + len, " (node %d%s)", worker->node,
				       node >= 0 && node != worker->node ? ", which is slower"
									 : "");
	}
	vn_log("port %u (%s): %s", port->number, port->title, text);
}

void
vn_placement_describe(void)
{
	struct whereabouts workers[RTE_MAX_LCORE] = {0};
	unsigned int lcore;

	RTE_LCORE_FOREACH (lcore)
		workers[vn_slot_of(lcore)] = find_whereabouts(lcore);
	VN_FOREACH_PORT (port)
		if (!vn_port_waits(port))
			describe_port(port, workers);
}
