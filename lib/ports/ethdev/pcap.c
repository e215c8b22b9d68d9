/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Care for DPDK's net_pcap driver. It empties its output as soon as it is probed, whatever else
 * that file is, and it keeps a looping input in the program's own mbufs.
 */
#include <pcap/pcap.h>
#include <sys/stat.h>

#include "ethdev.h"
#include "ports/types.h"
#include "quirks.h"
#include "util/output.h"
#include <rte_bus_vdev.h>
#include <rte_dev.h>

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
vn_pcap_claim_files(const char *arguments)
{
	return for_each_path(arguments, INPUT_KEY, protect, NULL)
		       ?: for_each_path(arguments, OUTPUT_KEY, reserve, NULL);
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

static uint32_t
mbufs_of_loop(const char *arguments)
{
	uint32_t total = 0;

	if (strstr(arguments, "infinite_rx=1"))
		for_each_path(arguments, INPUT_KEY, count_frames, &total);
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

static bool
claims(const char *name)
{
	return vn_vdev_is_of(name, "pcap");
}

/* Nobody is watching a running program, and it may have more rights than whoever asks. */
static int
validate(const struct vn_port_spec *spec, bool late)
{
	const int ret =
		for_each_path(spec->arguments, INPUT_KEY, late ? refuse_if_endless : protect, NULL);

	if (ret < 0)
		return vn_error_blame(ret, spec->section, "rx-pcap");
	return vn_error_blame(
		for_each_path(spec->arguments, OUTPUT_KEY, late ? refuse_if_used : reserve, NULL),
		spec->section, "tx-pcap");
}

/* Until the input is known to be good, it writes to /dev/null. */
static int
open_port(struct vn_port *port)
{
	char arguments[3 * VN_MAX_PORT_ARGUMENTS], *end = arguments;
	const char *at = port->spec->arguments, *key;
	int ret;

	for (; (key = strstr(at, OUTPUT_KEY)); at = strchrnul(key, ','))
		end += sprintf(end, "%.*s" OUTPUT_KEY "/dev/null", (int)(key - at), at);
	sprintf(end, "%s", at);
	ret = vn_ethdev_open(port, port->name, vn_ethdev_create_vdev, arguments);
	if (ret == 0)
		port->extra_mbufs = mbufs_of_loop(vn_vdev_arguments(port));
	return ret;
}

/* The new device gets the lowest free id, which is the one just given up. */
static int
commit(struct vn_port *port)
{
	const struct vn_port_spec *spec = port->spec;
	uint16_t id;

	if (!strstr(spec->arguments, OUTPUT_KEY))
		return 0;
	if (rte_vdev_uninit(spec->name) != 0 || rte_vdev_init(spec->name, spec->arguments) != 0 ||
	    rte_eth_dev_get_port_by_name(spec->name, &id) < 0 || id != vn_ethdev(port)->id)
		return vn_failure("%s: cannot open its tx_pcap= file", port->name);
	return 0;
}

const struct vn_port_type vn_pcap_type = {
	.driver = "net_pcap",
	.claims = claims,
	.validate = validate,
	.absence = vn_vdev_absence,
	.open = open_port,
	.commit = commit,
	.start = vn_vdev_start,
	.stop = vn_ethdev_stop,
	.poll = vn_ethdev_poll,
	VN_ETHDEV_OPS,
};
