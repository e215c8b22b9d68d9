/* SPDX-License-Identifier: BSD-3-Clause */
#include "replay.h"

#include <fcntl.h>
#include <unistd.h>

#include "util/output.h"

#define UNKNOWN_LINK_TYPE UINT32_MAX

VN_DROP_REASON(drop_replay_oversize, "replay_oversize");
VN_DROP_REASON(drop_replay_truncated, "replay_truncated");
VN_DROP_REASON(drop_replay_link_type, "replay_link_type");
VN_DROP_REASON(drop_replay_damaged, "replay_damaged");

bool
replay_parse_speed(struct vn_value *value)
{
	double *speed = value->field;
	const char *end = vn_scan_decimal(value->text, speed);

	if (strcasecmp(value->text, "max") == 0)
		*speed = SPEED_MAX;
	else if (!end || *end != '\0' || *speed < 0.001 || *speed > 1e9)
		return vn_reject(value, "use max, or a factor from 0.001 to 1e9, such as 2");
	return true;
}

static int
reject_link_type(const char *path, uint32_t link_type)
{
	return vn_bad_option(
		"pcap",
		"--pcap '%s': its link type is %u, and only Ethernet, Linux cooked and raw IP can be "
		"sent: capture on one of those",
		path, link_type);
}

/* A pcapng file may start with other links' frames. A pipe cannot be looked through. */
static int
find_first_link_type(struct capfile *file, const char *path, uint32_t *link_type)
{
	struct capfile_record record = {.link_type = CAPFILE_ETHERNET};
	const bool is_pcap = file->record_header != 0;
	int ret;

	*link_type = is_pcap ? file->interfaces[0].link_type : UNKNOWN_LINK_TYPE;
	if (is_pcap && !link_type_can_be_sent(*link_type))
		return reject_link_type(path, *link_type);
	if (file->input.is_pipe)
		return 0;
	while ((ret = capfile_next(file, &record)) > 0 && !link_type_can_be_sent(record.link_type))
		;
	if (!link_type_can_be_sent(record.link_type))
		return reject_link_type(path, record.link_type);
	if (ret < 0)
		return vn_bad_option("pcap",
				     "--pcap '%s': at byte %" PRIu64 ", %s; name a whole capture",
				     path, capfile_offset(file), file->problem);
	if (ret == 0)
		return vn_bad_option("pcap", "--pcap '%s': it holds no frames; name one that does",
				     path);
	*link_type = record.link_type;
	return capfile_rewind(file) < 0
		       ? vn_bad_option("pcap", "--pcap '%s': %s", path, file->problem)
		       : 0;
}

/* A pipe can be read only once. Returns the copy's descriptor, or an error after logging. */
static int
copy_to_file(int from, const char *path)
{
	const char *chosen = getenv("TMPDIR"), *directory = chosen ? chosen : "/var/tmp";
	const struct vn_output copy = {.fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)};
	char buffer[1 << 16];
	ssize_t got = copy.fd;

	while (got >= 0 && (got = read(from, buffer, sizeof(buffer))) > 0)
		if (vn_output_write(&copy, buffer, got) < (size_t)got)
			got = -1;
	if (got < 0 || lseek(copy.fd, 0, SEEK_SET) < 0)
		return vn_failure(
			"--pcap '%s': cannot keep a copy for --loop in %s: %m; set TMPDIR", path,
			directory);
	close(from);
	return copy.fd;
}

static int
check_macs(const struct stream_spec *options, uint32_t link_type)
{
	for (enum field_id id = SRC_MAC; id <= DST_MAC; id++) {
		const struct field *mac = &options->fields[id];
		const char *name = id == SRC_MAC ? "src-mac" : "dst-mac";

		if (mac->given && link_type == CAPFILE_ETHERNET)
			return vn_bad_option(
				name,
				"--%s has no effect with --pcap, which sends Ethernet frames as they are: drop one",
				name);
		if (mac->random || mac->count > 1)
			return vn_bad_option(name, "--%s cannot vary in a replay: give one address",
					     name);
	}
	return 0;
}

int
replay_open(struct replay *replay, const struct stream_spec *options)
{
	const char *path = replay->options.path;
	const bool is_stdin = strcmp(path, "-") == 0;
	int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			  : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	uint32_t link_type;
	int ret;

	if (fd < 0)
		return vn_bad_option("pcap", "--pcap '%s': %m; check the path", path);
	if (isatty(fd))
		return vn_bad_option("pcap",
				     "--pcap '%s' is a terminal: pipe a capture in, or name a file",
				     path);
	replay->loops_left = RTE_MAX(replay->options.loops, 1UL);
	if (replay->options.loops > 1 && lseek(fd, 0, SEEK_CUR) < 0)
		fd = copy_to_file(fd, path);
	if (fd < 0)
		return fd;
	if (capfile_open(&replay->file, fd) < 0)
		return vn_bad_option("pcap", "--pcap '%s': %s; name a capture file", path,
				     replay->file.problem);
	ret = find_first_link_type(&replay->file, path, &link_type);
	if (ret == 0)
		ret = check_macs(options, link_type);
	return ret < 0 ? ret : vn_output_protect("--pcap", is_stdin ? "/dev/stdin" : path);
}

/* Returns false when the replay is over. */
static bool
next_loop(struct replay *replay)
{
	if (--replay->loops_left == 0 || replay->frames_in_loop == 0)
		return false;
	replay->frames_in_loop = 0;
	replay->loop_start = replay->last_time;
	replay->cannot_loop = capfile_rewind(&replay->file) < 0;
	return !replay->cannot_loop;
}

static vn_counter_t
validate(struct replay *replay, struct capfile_record *record, const struct vn_queue *txq)
{
	const bool foreign = record->link_type != CAPFILE_ETHERNET;

	if (link_type_can_be_sent(record->link_type) && record->stored_len < record->len)
		return drop_replay_truncated;
	if (foreign &&
	    (!link_type_can_be_sent(record->link_type) || !link_type_convert(replay, record))) {
		replay->foreign_type = record->link_type;
		return drop_replay_link_type;
	}
	if (record->stored_len < RTE_ETHER_HDR_LEN)
		return drop_replay_truncated;
	return vn_fits(txq, record->data, record->stored_len) ? VN_TX_PACKETS
							      : drop_replay_oversize;
}

int
replay_next(struct replay *replay, struct vn_queue *txq, struct frame *frame)
{
	struct capfile_record record;

	for (;;) {
		int ret = capfile_next(&replay->file, &record);

		if (unlikely(ret == CAPFILE_STARVED))
			return ret;
		if (likely(ret > 0)) {
			vn_counter_t verdict = validate(replay, &record, txq);

			if (likely(verdict == VN_TX_PACKETS))
				break;
			vn_count_drops(txq, verdict, 1);
			continue;
		}
		if (ret < 0) {
			replay->problem = replay->file.problem;
			replay->problem_offset = capfile_offset(&replay->file);
			vn_count_drops(txq, drop_replay_damaged, 1);
		}
		if (!next_loop(replay))
			return 0;
	}

	if (replay->frames_in_loop++ == 0)
		replay->first_stamp = VN_NEVER;
	if (replay->first_stamp == VN_NEVER && !record.untimed)
		replay->first_stamp = record.time;
	/* A frame stamped before its predecessor follows it at once. */
	if (record.time > replay->first_stamp)
		replay->last_time = RTE_MAX(replay->last_time,
					    replay->loop_start + record.time - replay->first_stamp);
	*frame = (struct frame){record.data, record.stored_len, replay->last_time};
	return 1;
}

int
replay_close(struct replay *replay, const struct vn_port *port)
{
	const char *path = replay->options.path;
	uint64_t oversize = vn_port_counter(port, drop_replay_oversize);
	uint64_t truncated = vn_port_counter(port, drop_replay_truncated);
	uint64_t foreign = vn_port_counter(port, drop_replay_link_type);

	capfile_close(&replay->file);
	if (replay->problem)
		vn_log("%s: at byte %" PRIu64 ", %s; the rest was skipped", path,
		       replay->problem_offset, replay->problem);
	if (oversize)
		vn_log("%s: skipped %" PRIu64
		       " frames over the MTU of %u; raise --mtu to send them",
		       path, oversize, port->mtu);
	if (truncated)
		vn_log("%s: skipped %" PRIu64 " frames that were not captured whole", path,
		       truncated);
	if (foreign)
		vn_log("%s: skipped %" PRIu64
		       " frames that Ethernet cannot carry, such as of link type %u",
		       path, foreign, replay->foreign_type);
	if (replay->cannot_loop)
		return vn_failure("%s: cannot read it again: %s", path, replay->file.problem);
	if ((oversize + truncated + foreign > 0 || replay->problem || replay->loops_left == 0) &&
	    vn_port_counter(port, VN_TX_PACKETS) == 0)
		return vn_failure("%s: nothing was sent", path);
	return 0;
}
