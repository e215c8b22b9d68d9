/* SPDX-License-Identifier: BSD-3-Clause */

/* The calls that set a handle up or ask about it. */
#include "handle.h"

/* Before activation: store the value, if it has a field. Some settings mean nothing on a link. */
static int
set(const struct handle *handle, int *field, int value)
{
	if (handle->link)
		return handle_fail(handle, PCAP_ERROR_ACTIVATED, "set this before pcap_activate()");
	if (field)
		*field = value;
	return 0;
}

#define SETTER(name, field)                                                                        \
	int name(pcap_t *pcap, int value)                                                          \
	{                                                                                          \
		struct handle *handle = handle_find(pcap);                                         \
                                                                                                   \
		return handle ? set(handle, field, value) : REAL(name)(pcap, value);               \
	}

SETTER(pcap_set_snaplen, &handle->snap_length)
SETTER(pcap_set_timeout, &handle->timeout_ms)
SETTER(pcap_set_promisc, NULL)
SETTER(pcap_set_immediate_mode, NULL)
SETTER(pcap_set_buffer_size, NULL)
SETTER(pcap_set_protocol_linux, NULL)

int
pcap_set_tstamp_precision(pcap_t *pcap, int precision)
{
	struct handle *handle = handle_find(pcap);

	if (!handle)
		return REAL(pcap_set_tstamp_precision)(pcap, precision);
	if (precision != PCAP_TSTAMP_PRECISION_MICRO && precision != PCAP_TSTAMP_PRECISION_NANO)
		return PCAP_ERROR_TSTAMP_PRECISION_NOTSUP;
	return set(handle, &handle->precision, precision);
}

int
pcap_set_tstamp_type(pcap_t *pcap, int type)
{
	const struct handle *handle = handle_find(pcap);

	if (!handle)
		return REAL(pcap_set_tstamp_type)(pcap, type);
	return type == PCAP_TSTAMP_HOST ? set(handle, NULL, 0) : PCAP_WARNING_TSTAMP_TYPE_NOTSUP;
}

int
pcap_can_set_rfmon(pcap_t *pcap)
{
	return handle_find(pcap) ? 0 : REAL(pcap_can_set_rfmon)(pcap);
}

int
pcap_set_rfmon(pcap_t *pcap, int on)
{
	if (!handle_find(pcap))
		return REAL(pcap_set_rfmon)(pcap, on);
	return on ? PCAP_ERROR_RFMON_NOTSUP : 0;
}

/* What libpcap is to be shown where the snap length or the precision matters. */
static pcap_t *
settled(pcap_t *pcap)
{
	const struct handle *handle = handle_find(pcap);

	return handle && handle->settled ? handle->settled : pcap;
}

/* After a call on that, which may have failed. */
static void
copy_error(pcap_t *pcap)
{
	const struct handle *handle = handle_find(pcap);

	if (handle && handle->settled)
		handle_fail(handle, 0, "%s", pcap_geterr(handle->settled));
}

int
pcap_snapshot(pcap_t *pcap)
{
	return REAL(pcap_snapshot)(settled(pcap));
}

int
pcap_get_tstamp_precision(pcap_t *pcap)
{
	const struct handle *handle = handle_find(pcap);

	return handle ? handle->precision : REAL(pcap_get_tstamp_precision)(pcap);
}

int
pcap_compile(pcap_t *pcap, struct bpf_program *program, const char *text, int optimise,
	     bpf_u_int32 mask)
{
	const int ret = REAL(pcap_compile)(settled(pcap), program, text, optimise, mask);

	copy_error(pcap);
	return ret;
}

#define DUMPER(name, type)                                                                         \
	pcap_dumper_t *name(pcap_t *pcap, type file)                                               \
	{                                                                                          \
		pcap_dumper_t *dumper = REAL(name)(settled(pcap), file);                           \
                                                                                                   \
		copy_error(pcap);                                                                  \
		return dumper;                                                                     \
	}

DUMPER(pcap_dump_open, const char *)
DUMPER(pcap_dump_open_append, const char *)
DUMPER(pcap_dump_fopen, FILE *)

int
pcap_setfilter(pcap_t *pcap, struct bpf_program *program)
{
	struct handle *handle = handle_find(pcap);
	struct vn_filter *filter;

	if (!handle)
		return REAL(pcap_setfilter)(pcap, program);
	if (program && vn_filter_needs_kernel(program->bf_insns, program->bf_len))
		return handle_fail(handle, PCAP_ERROR, VN_FILTER_NEEDS_KERNEL);
	filter = program ? vn_filter_load(program->bf_insns, program->bf_len) : NULL;
	if (!filter)
		return handle_fail(handle, PCAP_ERROR, "the filter is not a valid BPF program");
	vn_filter_free(handle->filter);
	handle->filter = filter;
	return 0;
}

int
pcap_setdirection(pcap_t *pcap, pcap_direction_t direction)
{
	const struct handle *handle = handle_find(pcap);

	if (!handle)
		return REAL(pcap_setdirection)(pcap, direction);
	if (direction == PCAP_D_IN || direction == PCAP_D_INOUT)
		return 0;
	return handle_fail(handle, PCAP_ERROR, "a link shows only the frames that its peer sends");
}

int
pcap_getnonblock(pcap_t *pcap, char *error)
{
	const struct handle *handle = handle_find(pcap);

	return handle ? handle->nonblocking : REAL(pcap_getnonblock)(pcap, error);
}

int
pcap_setnonblock(pcap_t *pcap, int on, char *error)
{
	struct handle *handle = handle_find(pcap);

	if (!handle)
		return REAL(pcap_setnonblock)(pcap, on, error);
	handle->nonblocking = on;
	return 0;
}

static int
descriptor(const struct handle *handle)
{
	return handle->link ? vecring_fd(handle->first_link ?: handle->link, VECRING_RECEIVE) : -1;
}

int
pcap_get_selectable_fd(pcap_t *pcap)
{
	const struct handle *handle = handle_find(pcap);

	return handle ? descriptor(handle) : REAL(pcap_get_selectable_fd)(pcap);
}

int
pcap_fileno(pcap_t *pcap)
{
	const struct handle *handle = handle_find(pcap);

	return handle ? descriptor(handle) : REAL(pcap_fileno)(pcap);
}

/* A full ring makes the sender wait, so nothing is dropped for being slow. */
int
pcap_stats(pcap_t *pcap, struct pcap_stat *stats)
{
	const struct handle *handle = handle_find(pcap);

	if (!handle)
		return REAL(pcap_stats)(pcap, stats);
	if (!handle->link)
		return handle_not_active(handle);
	stats->ps_recv = handle->received;
	stats->ps_drop = vecring_counter(handle->link, VECRING_RECEIVE_ABANDONED);
	stats->ps_ifdrop = vecring_counter(handle->link, VECRING_RECEIVE_BAD_LENGTH);
	return 0;
}
