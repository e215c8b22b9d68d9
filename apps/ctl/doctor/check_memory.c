/* SPDX-License-Identifier: BSD-3-Clause */
/* Hugepages, and the right to pin them. */
#include <ctype.h>
#include <linux/capability.h>
#include <string.h>

#include "doctor.h"

/* With less than this, the programs refuse a PCI port. */
#define LEAST_MIB 24

struct pages {
	long long mib, free_mib;
	char text[160];
};

static struct pages
read_pages(const struct host *host, unsigned int node)
{
	static const struct {
		const char *name;
		int mib;
	} sizes[] = {{"2M", 2}, {"1G", 1024}};
	struct pages pages = {.text = "none"};
	char directory[64] = "sys/kernel/mm";
	int len = 0;

	if (host->node_count > 0)
		snprintf(directory, sizeof(directory), NODE_DIR "/node%u", node);
	for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++) {
		const int mib = sizes[i].mib;
		const long long all = read_number(host, "%s/hugepages/hugepages-%dkB/nr_hugepages",
						  directory, mib * 1024);
		long long unused = read_number(host, "%s/hugepages/hugepages-%dkB/free_hugepages",
					       directory, mib * 1024);

		if (all <= 0 || all > INT_MAX)
			continue;
		if (unused < 0 || unused > all)
			unused = 0;
		pages.mib += all * mib;
		pages.free_mib += unused * mib;
		len += sprintf(pages.text + len, "%s%lld of %s, %lld free", len ? "; " : "", all,
			       sizes[i].name, unused);
	}
	return pages;
}

static bool
is_node(const struct host *host, unsigned int node)
{
	return host->node_count > 0 ? cpus_has(&host->nodes, node) : node == 0;
}

/* Pools go on their port's node, and the rest on the workers'. */
static bool
needs_pages(const struct host *host, unsigned int node)
{
	struct cpus cpus;

	for (size_t i = 0; i < host->port_count; i++)
		if (host->ports[i].node == node)
			return true;
	read_cpus(host, &cpus, NODE_DIR "/node%u/cpulist", node);
	return host->node_count <= 1 || cpus_meet(&cpus, &host->isolated);
}

static void
check_node(const struct host *host, struct report *report, unsigned int node, long long host_mib)
{
	const struct pages pages = read_pages(host, node);
	char subject[NAME_SIZE];

	snprintf(subject, sizeof(subject), "node %u", node);
	begin_check(report, "hugepages", subject);
	if (host_mib < LEAST_MIB) {
		found(report, RESULT_FAIL, "%s; a PCI port needs %d MiB", pages.text, LEAST_MIB);
		advise(report, "%s/setup-hugepages.sh --pages 512", vn_scripts());
	} else if (pages.free_mib >= LEAST_MIB) {
		found(report, RESULT_OK, "%s", pages.text);
	} else if (!needs_pages(host, node)) {
		found(report, RESULT_OK, "%s; no port or isolated CPU is here", pages.text);
	} else if (pages.mib >= LEAST_MIB) {
		found(report, RESULT_WARN, "%s; too few for one more program", pages.text);
		advise(report, "stop what holds them, or add some with %s/setup-hugepages.sh",
		       vn_scripts());
	} else {
		found(report, RESULT_WARN, "%s; memory must come from another node", pages.text);
		advise(report, "%s/setup-hugepages.sh --pages 512 --node %u", vn_scripts(), node);
	}
}

static bool
may_lock_all(const struct host *host)
{
	char text[16384];

	read_text(host, text, sizeof(text), "proc/self/status");
	return strtoull(find_line(text, "CapEff") ?: "0", NULL, 16) >> CAP_IPC_LOCK & 1;
}

/* VFIO pins each page that it maps for a port, and counts it against this limit. */
static void
check_memlock(const struct host *host, struct report *report, long long huge_mib)
{
	unsigned long long kib;
	bool vfio = false;
	const char *limit;
	char text[4096];

	begin_check(report, "memlock", NULL);
	read_text(host, text, sizeof(text), "proc/self/limits");
	limit = find_line(text, "Max locked memory") ?: "";
	if (strncmp(limit, "unlimited", strlen("unlimited")) == 0) {
		found(report, RESULT_OK, "unlimited");
		return;
	}
	if (!isdigit((unsigned char)*limit)) {
		found(report, RESULT_WARN, "unknown: /proc/self/limits does not say");
		return;
	}
	kib = strtoull(limit, NULL, 10) / 1024;
	for (size_t i = 0; i < host->port_count; i++)
		vfio |= host->ports[i].binding == BOUND_VFIO;
	if (may_lock_all(host)) {
		found(report, RESULT_OK, "%llu KiB, lifted by CAP_IPC_LOCK", kib);
		return;
	}
	if (kib / 1024 < LEAST_MIB) {
		found(report, vfio ? RESULT_FAIL : RESULT_WARN,
		      "%llu KiB; vfio-pci must pin %d MiB or more", kib, LEAST_MIB);
	} else if ((long long)kib / 1024 < huge_mib) {
		found(report, RESULT_WARN, "%llu KiB, less than the %lld MiB of hugepages", kib,
		      huge_mib);
	} else {
		found(report, RESULT_OK, "%llu KiB, which covers the hugepages", kib);
		return;
	}
	advise(report, "run as root, or raise memlock in /etc/security/limits.conf, "
		       "or give the service LimitMEMLOCK=infinity");
}

void
check_memory(const struct host *host, struct report *report)
{
	long long mib = 0;

	for (unsigned int node = 0; node < MAX_CPUS; node++)
		if (is_node(host, node))
			mib += read_pages(host, node).mib;
	for (unsigned int node = 0; node < MAX_CPUS; node++)
		if (is_node(host, node))
			check_node(host, report, node, mib);
	check_memlock(host, report, mib);
}
