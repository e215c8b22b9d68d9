/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Care for DPDK's net_pcap driver. It empties its output as soon as it is probed, whatever else
 * that file is, and it keeps a looping input in the program's own mbufs.
 */
#include <pcap/pcap.h>
#include <sys/stat.h>

#include <rte_bus_vdev.h>
#include <rte_dev.h>
#include <rte_devargs.h>

#include "runtime.h"

#define INPUT_KEY "rx_pcap="
#define OUTPUT_KEY "tx_pcap="

static int
for_each_path(const char *arguments, const char *key, int (*use)(const char *path, void *context),
	      void *context)
{
	int ret = 0;

	for (const char *at = arguments; ret == 0 && (at = strstr(at, key));) {
		char path[PATH_MAX];

		at += strlen(key);
		snprintf(path, sizeof(path), "%.*s", (int)strcspn(at, ","), at);
		ret = use(path, context);
	}
	return ret;
}

static int
protect(const char *path, void *context __rte_unused)
{
	return vn_output_protect(INPUT_KEY, path);
}

static int
reserve(const char *path, void *context __rte_unused)
{
	return vn_output_reserve(OUTPUT_KEY, path);
}

int
vn_pcap_ports_check(const struct vn_settings *settings)
{
	const int named = (int)settings->ports.count;
	int ret = 0;

	for (int i = 0; ret == 0 && i < named + settings->eal.count; i++) {
		const char *arguments = i < named ? settings->ports.spec[i].arguments
						  : settings->eal.word[i - named];

		ret = for_each_path(arguments, INPUT_KEY, protect, NULL);
		if (ret == 0)
			ret = for_each_path(arguments, OUTPUT_KEY, reserve, NULL);
	}
	return ret;
}

static int
count_frames(const char *path, void *total)
{
	char error[PCAP_ERRBUF_SIZE];
	pcap_t *file = pcap_open_offline(path, error);
	struct pcap_pkthdr *header;
	const u_char *frame;

	while (file && pcap_next_ex(file, &header, &frame) == 1)
		++*(uint32_t *)total;
	if (file)
		pcap_close(file);
	return 0;
}

uint32_t
vn_pcap_port_mbufs(const struct rte_eth_dev_info *info)
{
	const struct rte_devargs *devargs = rte_dev_devargs(info->device);
	uint32_t total = 0;

	if (devargs && devargs->args && strstr(devargs->args, "infinite_rx=1"))
		for_each_path(devargs->args, INPUT_KEY, count_frames, &total);
	return total;
}

static int
refuse_if_used(const char *path, void *context __rte_unused)
{
	struct stat file;

	if (stat(path, &file) == 0 && !S_ISCHR(file.st_mode))
		return vn_bad_input(OUTPUT_KEY "'%s' exists: name a new file", path);
	return 0;
}

static int
refuse_if_endless(const char *path, void *context __rte_unused)
{
	struct stat file;

	if (stat(path, &file) == 0 && !S_ISREG(file.st_mode))
		return vn_bad_input(
			INPUT_KEY "'%s' could keep the program waiting: name a regular file", path);
	return 0;
}

/* Nobody is watching a running program, and it may have more rights than whoever asks. */
int
vn_pcap_port_check_late(const struct vn_port_spec *spec)
{
	return for_each_path(spec->arguments, OUTPUT_KEY, refuse_if_used, NULL)
		       ?: for_each_path(spec->arguments, INPUT_KEY, refuse_if_endless, NULL);
}

void
vn_pcap_port_rehearse(struct vn_port *port, const struct vn_port_spec *spec, char *arguments,
		      size_t size)
{
	const char *at = spec->arguments, *key;
	size_t len = 0;

	while (len < size && (key = strstr(at, OUTPUT_KEY))) {
		len += snprintf(arguments + len, size - len, "%.*s" OUTPUT_KEY "/dev/null",
				(int)(key - at), at);
		at = strchrnul(key, ',');
		port->rehearsing = spec;
	}
	if (len < size)
		snprintf(arguments + len, size - len, "%s", at);
}

/* The new port gets the lowest free id, which is the one just given up. */
int
vn_pcap_port_commit(struct vn_port *port)
{
	const struct vn_port_spec *spec = port->rehearsing;
	uint16_t id;

	if (!spec)
		return 0;
	port->rehearsing = NULL;
	if (rte_vdev_uninit(spec->name) != 0 || rte_vdev_init(spec->name, spec->arguments) != 0 ||
	    rte_eth_dev_get_port_by_name(spec->name, &id) < 0 || id != port->id)
		return vn_failure("%s: cannot open its tx_pcap= file", port->name);
	return 0;
}
