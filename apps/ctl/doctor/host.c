/* SPDX-License-Identifier: BSD-3-Clause */
#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "doctor.h"

#define CLASS_ETHERNET 0x0200
#define HEX "[0-9a-f]"
#define SLOT HEX HEX ":" HEX HEX ".[0-7]"

static void
survey_cpus(struct host *host)
{
	read_cpus(host, &host->online, CPU_DIR "/online");
	read_cpus(host, &host->isolated, CPU_DIR "/isolated");
	if (cpus_any(&host->online))
		host->isolated = cpus_both(&host->isolated, &host->online);
	read_cpus(host, &host->nodes, NODE_DIR "/online");
	for (unsigned int i = 0; i < MAX_CPUS; i++) {
		host->node_count += cpus_has(&host->nodes, i);
		if (cpus_has(&host->online, i))
			host->last_cpu = i;
	}
}

static enum binding
binding_of(const char *driver)
{
	if (strcmp(driver, "vfio-pci") == 0)
		return BOUND_VFIO;
	if (strcmp(driver, "igb_uio") == 0 || strcmp(driver, "uio_pci_generic") == 0)
		return BOUND_UIO;
	if (strcmp(driver, "mlx4_core") == 0 || strcmp(driver, "mlx5_core") == 0)
		return BOUND_SHARED;
	return BOUND_ELSEWHERE;
}

/* Returns false unless the device is an Ethernet port. */
static bool
add_port(struct host *host, const char *address)
{
	struct port *port = &host->ports[host->port_count];

	if (read_number(host, PCI_DIR "/%s/class", address) / 256 != CLASS_ETHERNET)
		return false;
	for (size_t i = 0; i < host->port_count; i++)
		if (strcmp(host->ports[i].address, address) == 0)
			return true;
	snprintf(port->address, sizeof(port->address), "%s", address);
	read_link(host, port->driver, PCI_DIR "/%s/driver", address);
	read_link(host, port->group, PCI_DIR "/%s/iommu_group", address);
	port->binding = binding_of(port->driver);
	port->node = read_number(host, PCI_DIR "/%s/numa_node", address);
	host->port_count++;
	return true;
}

static enum status
add_named_port(struct host *host, const struct options *options, const char *word)
{
	char address[NAME_SIZE];

	snprintf(address, sizeof(address), "%s%s",
		 fnmatch(SLOT, word, FNM_CASEFOLD) == 0 ? "0000:" : "", word);
	for (char *at = address; *at != '\0'; at++)
		*at = tolower((unsigned char)*at);
	if (fnmatch(HEX HEX HEX HEX "*:" SLOT, address, FNM_PATHNAME) != 0)
		return fail(options, BAD_INPUT,
			    "'%s' is not a PCI address: write one as 0000:03:00.0 or 03:00.0",
			    word);
	if (!path_exists(host, PCI_DIR "/%s", address))
		return fail(options, BAD_INPUT,
			    "no PCI device %s: %s/bind-ports.sh --show lists the ports", address,
			    vn_scripts());
	if (!add_port(host, address))
		return fail(options, BAD_INPUT,
			    "%s is not an Ethernet device: %s/bind-ports.sh --show lists those",
			    address, vn_scripts());
	return DONE;
}

/* Once some ports are given to DPDK, the rest are the host's own. */
static void
keep_bound_ports(struct host *host)
{
	size_t kept = 0;

	for (size_t i = 0; i < host->port_count; i++)
		if (host->ports[i].binding == BOUND_VFIO || host->ports[i].binding == BOUND_UIO)
			host->ports[kept++] = host->ports[i];
	if (kept > 0)
		host->port_count = kept;
}

static enum status
survey_ports(struct host *host, const struct options *options)
{
	json_t *devices = list_directory(host, PCI_DIR), *device;
	enum status status = DONE;
	size_t i;

	host->named = options->count > 0;
	host->ports = calloc(json_array_size(devices) + options->count + 1, sizeof(struct port));
	if (!host->ports) {
		status = fail(options, FAILED, "out of memory");
	} else if (host->named) {
		for (int word = 0; word < options->count && status == DONE; word++)
			status = add_named_port(host, options, options->words[word]);
	} else {
		json_array_foreach (devices, i, device)
			add_port(host, json_string_value(device));
		keep_bound_ports(host);
	}
	json_decref(devices);
	return status;
}

enum status
survey_host(struct host *host, const struct options *options)
{
	const char *root = options->root ?: "/";

	*host = (struct host){.root = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC)};
	if (host->root < 0)
		return fail(options, BAD_INPUT,
			    "--root '%s': %m: name the directory that holds sys and proc", root);
	if (!path_exists(host, "sys") && !path_exists(host, "proc"))
		return fail(options, BAD_INPUT,
			    "'%s' has neither sys nor proc: give --root the directory that has",
			    root);
	survey_cpus(host);
	return survey_ports(host, options);
}

void
release_host(struct host *host)
{
	free(host->ports);
	if (host->root >= 0)
		close(host->root);
}
