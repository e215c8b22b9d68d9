/* SPDX-License-Identifier: BSD-3-Clause */
#include <sys/stat.h>
#include <unistd.h>

#include "capture.h"

int
files_check(struct capture *capture)
{
	struct files *files = &capture->files;
	const struct rotation *rotation = &capture->rotation;
	const bool several = rotation->size || rotation->period || capture->keep_mib;
	const bool by_name = several || capture->finished.command;
	struct vn_output *output = &files->sink.output;
	struct stat file;
	int ret;

	if (by_name && (vn_output_is_inherited(capture->path) ||
			(stat(capture->path, &file) == 0 && !S_ISREG(file.st_mode))))
		return vn_bad_input("-w '%s': %s: name a regular one", capture->path,
				    several ? "-C, -G and --keep make several files"
					    : "-z needs a file");
	if (!rotation_name(rotation, capture->path, vn_clock(CLOCK_REALTIME), files->name))
		return vn_bad_input("-w: the name is too long: use under %d bytes", PATH_MAX);
	ret = vn_output_check(output, "-w", files->name);
	if (ret == 0 && isatty(output->fd))
		return vn_bad_input(
			"-w '%s' is a terminal: name a file, drop -w to see summaries, or "
			"pipe into 'tshark -r -'",
			capture->path);
	/* The clock may give the first file another name by then. */
	if (ret == 0 && several && output->fd >= 0)
		ret = vn_output_close(output);
	return ret;
}

/* What a file has beside its records, before any mirror adds interfaces. */
static uint64_t
overhead(const struct capture *capture)
{
	uint8_t block[FORMAT_MAX_BLOCK];
	uint64_t size = vn_format_file_header(block, capture->format, 0, 0) - block;

	VN_FOREACH_PORT (port)
		size += vn_format_interface(block, capture->format, port->name, port->spec->label,
					    0, 0) -
			block + vn_format_totals_size(capture->format);
	return size;
}

int
files_check_size(const struct capture *capture)
{
	const uint64_t size = capture->rotation.size, least = 2 * overhead(capture);

	if (size == 0 || size >= least)
		return 0;
	return vn_bad_option("file-size",
			     "-C: describing %u ports takes %" PRIu64
			     " bytes of each file, over half of "
			     "it: use at least %" PRIu64 "k, or --format pcap",
			     vn_port_count, least / 2, (least + 1023) / 1024);
}

static int
write_block(struct files *files, const uint8_t *block, const uint8_t *end)
{
	const size_t len = end - block, done = sink_write(&files->sink, block, len, NULL);

	if (done == len)
		return 0;
	sink_fail(&files->sink, done);
	return -VN_FAILED;
}

static int
describe_interfaces(struct capture *capture)
{
	struct files *files = &capture->files;
	int ret = 0;

	for (; ret == 0 && files->interfaces < interfaces_count(&capture->interfaces);
	     files->interfaces++) {
		char name[INTERFACE_NAME_SIZE];
		uint8_t block[FORMAT_MAX_BLOCK];

		interfaces_name(&capture->interfaces, files->interfaces, name);
		ret = write_block(
			files, block,
			vn_format_interface(block, capture->format, name,
					    files->interfaces < vn_port_count
						    ? vn_ports[files->interfaces]->spec->label
						    : NULL,
					    interfaces_link_type(files->interfaces),
					    capture->snap_length));
	}
	capture->chunks.bytes_added = files->sink.size - files->bytes_taken;
	return ret;
}

/* The command of -z must be done with a file before a ring removes it or writes over it. */
static int
choose_name(struct capture *capture, uint64_t time)
{
	char *name = capture->files.name;

	finished_await(&capture->finished, rotation_oldest(&capture->rotation));
	if (rotation_name(&capture->rotation, capture->path, time, name))
		finished_await(&capture->finished, name);
	return rotation_advance(&capture->rotation, capture->path, time, name);
}

int
files_open(struct capture *capture, uint64_t time)
{
	struct files *files = &capture->files;
	uint8_t block[FORMAT_MAX_BLOCK];
	int ret = choose_name(capture, time);

	if (ret == 0 && files->sink.output.fd < 0 && vn_output_is_claimed(files->name, "-w"))
		ret = -VN_FAILED;
	if (ret == 0)
		ret = sink_open(&files->sink);
	if (ret < 0)
		return ret;
	files->open = true;
	files->period_start = time;
	files->records = files->interfaces = 0;
	for (unsigned int i = 0; capture->rotation.made == 1 && i < VN_MAX_DEVICES; i++)
		files->totals[i].end_time = time;
	ret = write_block(files, block,
			  vn_format_file_header(block, capture->format, interfaces_link_type(0),
						capture->snap_length));
	ret = ret ?: describe_interfaces(capture);
	files->start_size = files->sink.size;
	return ret;
}

/* Since the last file ended. "Dropped" are those that reached the port and could not be stored. */
static int
write_totals(struct capture *capture, const struct vn_port *port)
{
	const uint32_t interface = port->id;
	struct interface_totals *before = &capture->files.totals[interface];
	const uint64_t lost = vn_port_counter(port, vn_rx_missed) +
			      vn_port_counter(port, vn_rx_errors) +
			      vn_port_counter(port, vn_rx_oversize);
	const struct interface_totals now = {
		.end_time = vn_clock(CLOCK_REALTIME),
		.dropped = lost + vn_port_counter(port, drop_capture_full),
		.received = lost + vn_port_counter(port, VN_RX_PACKETS)};
	const struct interface_totals change = {before->end_time, now.end_time,
						now.received - before->received,
						now.dropped - before->dropped};
	uint8_t block[FORMAT_MAX_BLOCK];

	*before = now;
	return write_block(&capture->files, block,
			   vn_format_totals(block, capture->format, interface, &change));
}

int
files_close(struct capture *capture)
{
	struct files *files = &capture->files;
	int ret = 0, closed;

	if (!files->open)
		return 0;
	files->open = false;
	VN_FOREACH_PORT (port)
		if (ret == 0 && !capture->writer.failed)
			ret = write_totals(capture, port);
	closed = vn_output_close(&files->sink.output);
	return ret ?: closed ?: finished_add(&capture->finished, files->name);
}

static int
next_file(struct capture *capture, uint64_t time)
{
	const int ret = files_close(capture);

	return ret < 0 ? ret : files_open(capture, time);
}

uint64_t
files_deadline(const struct capture *capture)
{
	const uint64_t period = capture->rotation.period, start = capture->files.period_start;

	return period && start != VN_NEVER ? start + period : VN_NEVER;
}

int
files_begin_period(struct capture *capture, uint64_t time)
{
	struct files *files = &capture->files;

	if (!rotation_is_at_end(&capture->rotation))
		return next_file(capture,
				 time - (time - files->period_start) % capture->rotation.period);
	/* Frames that have come meanwhile go in the last file. */
	files->period_start = VN_NEVER;
	vn_stop();
	return 0;
}

struct span {
	size_t len;
	uint32_t records;
};

/* The leading records that take at most "room" bytes and came before "deadline". */
static struct span
measure(const uint8_t *data, const uint8_t *end, enum format format, uint64_t room,
	uint64_t deadline)
{
	struct span span = {0};

	while (data + span.len < end) {
		struct record record;
		const uint32_t size = vn_format_read_record(data + span.len, format, &record);

		if (span.len + size > room || record.time >= deadline)
			break;
		span.len += size;
		span.records++;
	}
	return span;
}

/*
 * For records. A file takes one whatever its size. If a mirror's interfaces have come to take over
 * half of it, it grows, or each frame would have a file to itself.
 */
static uint64_t
room_left(const struct capture *capture, uint32_t next_size)
{
	const struct files *files = &capture->files;
	const uint64_t limit = RTE_MAX(capture->rotation.size ?: UINT64_MAX, 2 * files->start_size);
	const uint64_t used =
		files->sink.size + vn_port_count * vn_format_totals_size(capture->format);

	return RTE_MAX(limit > used ? limit - used : 0, files->records ? 0 : (uint64_t)next_size);
}

static int
write_span(struct capture *capture, uint8_t *data, struct span span, uint32_t *written)
{
	struct files *files = &capture->files;
	size_t done;

	data = sink_align(&files->sink, data, span.len);
	done = sink_write(&files->sink, data, span.len, &capture->chunks.backlog);
	if (done < span.len) {
		span = measure(data, data + done, capture->format, done, VN_NEVER);
		sink_fail(&files->sink, done - span.len);
		*written += span.records;
		return -VN_FAILED;
	}
	files->bytes_taken += done;
	files->records += span.records;
	*written += span.records;
	return 0;
}

int
files_write(struct capture *capture, struct chunk *chunk, uint32_t *written)
{
	int ret = describe_interfaces(capture);

	*written = 0;
	for (uint8_t *data = chunk->start; ret == 0 && data < chunk->end;) {
		struct span span = {chunk->end - data, chunk->records - *written};
		const uint64_t deadline = files_deadline(capture);
		struct record first;
		const uint64_t room =
			room_left(capture, vn_format_read_record(data, capture->format, &first));

		if (span.len > room || chunk->last_stamp >= deadline)
			span = measure(data, chunk->end, capture->format, room, deadline);
		if (span.len > 0)
			ret = write_span(capture, data, span, written);
		else if (first.time >= deadline)
			ret = files_begin_period(capture, first.time);
		else
			ret = next_file(capture, capture->files.period_start);
		data += span.len;
	}
	return ret;
}
