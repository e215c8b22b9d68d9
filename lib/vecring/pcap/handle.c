/* SPDX-License-Identifier: BSD-3-Clause */

/* Opening and closing. */
#include "handle.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "vecring/core/config.h"

#define MAX_HANDLES 64

static struct {
	_Atomic(const pcap_t *) pcap;
	struct handle *handle;
} table[MAX_HANDLES];

static _Atomic unsigned int slots_used;

struct handle *
handle_find(const pcap_t *pcap)
{
	for (unsigned int i = 0; pcap && i < slots_used; i++)
		if (table[i].pcap == pcap)
			return table[i].handle;
	return NULL;
}

static bool
enter(struct handle *handle)
{
	for (unsigned int i = 0; i < MAX_HANDLES; i++) {
		const pcap_t *none = NULL;
		unsigned int used = slots_used;

		if (!atomic_compare_exchange_strong(&table[i].pcap, &none, handle->pcap))
			continue;
		table[i].handle = handle;
		while (used <= i && !atomic_compare_exchange_weak(&slots_used, &used, i + 1))
			;
		return true;
	}
	return false;
}

static void
inherit_all(void)
{
	for (unsigned int i = 0; i < slots_used; i++)
		if (table[i].pcap && table[i].handle && table[i].handle->link)
			handle_inherit(table[i].handle);
}

__attribute__((constructor)) static void
follow_forks(void)
{
	pthread_atfork(NULL, NULL, inherit_all);
}

int
handle_fail(const struct handle *handle, int status, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(pcap_geterr(handle->pcap), PCAP_ERRBUF_SIZE, format, arguments);
	va_end(arguments);
	return status;
}

static bool
is_link(const char *device)
{
	return device && strncasecmp(device, VECRING_PREFIX, strlen(VECRING_PREFIX)) == 0;
}

static void
close_pipe(int ends[2])
{
	for (unsigned int i = 0; i < 2; i++) {
		if (ends[i] >= 0)
			close(ends[i]);
		ends[i] = -1;
	}
}

bool
handle_open_link(struct handle *handle)
{
	char error[PCAP_ERRBUF_SIZE] = "out of file descriptors: raise ulimit -n";
	struct vecring *link = NULL;
	int opener[2] = {-1, -1};

	if (pipe2(opener, O_CLOEXEC) == 0)
		link = vecring_open(handle->name, error, sizeof(error));
	if (!link) {
		close_pipe(opener);
		handle_fail(handle, 0, "%s", error);
		return false;
	}
	close_pipe(handle->opener);
	memcpy(handle->opener, opener, sizeof(opener));
	handle->link = link;
	return true;
}

static void
destroy(struct handle *handle)
{
	vecring_close(handle->link);
	vecring_close(handle->first_link);
	close_pipe(handle->opener);
	vn_filter_free(handle->filter);
	if (handle->bell >= 0)
		close(handle->bell);
	if (handle->settled)
		REAL(pcap_close)(handle->settled);
	if (handle->pcap)
		REAL(pcap_close)(handle->pcap);
	free(handle->name);
	free(handle);
}

pcap_t *
pcap_create(const char *device, char *error)
{
	struct handle *handle;

	if (!is_link(device))
		return REAL(pcap_create)(device, error);
	handle = calloc(1, sizeof(*handle));
	if (handle) {
		handle->pcap = pcap_open_dead(DLT_EN10MB, MAX_SNAP_LENGTH);
		handle->name = strdup(device);
		handle->opener[0] = handle->opener[1] = -1;
		handle->bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
		if (handle->pcap && handle->name && handle->bell >= 0 && enter(handle))
			return handle->pcap;
		destroy(handle);
	}
	snprintf(error, PCAP_ERRBUF_SIZE, "%s: out of memory or descriptors, or %d links are open",
		 device, MAX_HANDLES);
	return NULL;
}

/* tcpdump gives up root as soon as this returns, so the link is opened here. */
int
pcap_activate(pcap_t *pcap)
{
	struct handle *handle = handle_find(pcap);

	if (!handle)
		return REAL(pcap_activate)(pcap);
	if (handle->link)
		return handle_fail(handle, PCAP_ERROR_ACTIVATED, "it is activated already");
	if (handle->snap_length <= 0 || handle->snap_length > MAX_SNAP_LENGTH)
		handle->snap_length = MAX_SNAP_LENGTH;
	if (handle->settled)
		REAL(pcap_close)(handle->settled);
	handle->settled = pcap_open_dead_with_tstamp_precision(DLT_EN10MB, handle->snap_length,
							       handle->precision);
	if (!handle->settled)
		return handle_fail(handle, PCAP_ERROR, "out of memory");
	return handle_open_link(handle) ? 0 : PCAP_ERROR;
}

pcap_t *
pcap_open_live(const char *device, int snap_length, int promiscuous, int timeout_ms, char *error)
{
	pcap_t *pcap;

	if (!is_link(device))
		return REAL(pcap_open_live)(device, snap_length, promiscuous, timeout_ms, error);
	pcap = pcap_create(device, error);
	if (!pcap)
		return NULL;
	pcap_set_snaplen(pcap, snap_length);
	pcap_set_timeout(pcap, timeout_ms);
	if (pcap_activate(pcap) == 0)
		return pcap;
	snprintf(error, PCAP_ERRBUF_SIZE, "%s: %s", device, pcap_geterr(pcap));
	pcap_close(pcap);
	return NULL;
}

void
pcap_close(pcap_t *pcap)
{
	struct handle *handle = handle_find(pcap);

	if (!handle) {
		REAL(pcap_close)(pcap);
		return;
	}
	for (unsigned int i = 0; i < MAX_HANDLES; i++) {
		if (table[i].pcap == pcap) {
			table[i].handle = NULL;
			table[i].pcap = NULL;
		}
	}
	destroy(handle);
}

/* A link has no addresses. */
int
pcap_lookupnet(const char *device, bpf_u_int32 *network, bpf_u_int32 *mask, char *error)
{
	if (!is_link(device))
		return REAL(pcap_lookupnet)(device, network, mask, error);
	*network = *mask = 0;
	return 0;
}
