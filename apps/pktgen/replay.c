/* SPDX-License-Identifier: BSD-3-Clause */

/* Which frames of a capture go out, and when they were recorded. */
#include <fcntl.h>
#include <sys/stat.h>

#include "pktgen.h"

/* A pcapng file may start with other links' frames. */
static int
find_ethernet(struct capfile *file, const char *path)
{
	struct capfile_record record = {.link_type = CAPFILE_ETHERNET};
	int ret;

	while ((ret = capfile_next(file, &record)) > 0) {
		if (record.link_type == CAPFILE_ETHERNET)
			return 0;
		if (file->interface_count == 0)
			break; /* a pcap file has one link type */
	}
	if (record.link_type != CAPFILE_ETHERNET)
		return vn_bad_input(
			"--pcap '%s': its link type is %u, and only Ethernet (1) can be "
			"sent: capture on an Ethernet interface, not on 'any'",
			path, record.link_type);
	if (ret < 0)
		return vn_bad_input("--pcap '%s': at byte %" PRIu64 ", %s; name a whole capture",
				    path, capfile_offset(file), file->problem);
	return vn_bad_input("--pcap '%s': it holds no frames; name one that does", path);
}

int
replay_open(struct replay *replay, const char *path, uint64_t loops)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct capfile *file = &replay->file;
	struct stat status;
	int ret;

	if (fd < 0 || fstat(fd, &status) < 0)
		return vn_bad_input("--pcap '%s': %m; check the path", path);
	/* A worker must never wait, as it would for a quiet pipe. */
	if (!S_ISREG(status.st_mode))
		return vn_bad_input("--pcap '%s' is not a regular file: save the capture to one",
				    path);
	replay->loops_left = loops;
	if (capfile_open(file, fd) < 0)
		return vn_bad_input("--pcap '%s': %s; name a capture file", path, file->problem);
	ret = find_ethernet(file, path);
	if (ret == 0 && capfile_rewind(file) < 0)
		return vn_bad_input("--pcap '%s': %s", path, file->problem);
	return ret < 0 ? ret : vn_output_protect("--pcap", path);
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

static enum vn_counter
judge(const struct capfile_record *record, const struct vn_queue *txq)
{
	if (record->link_type != CAPFILE_ETHERNET)
		return VN_REPLAY_LINK_TYPE;
	if (record->stored_len < record->len || record->stored_len < RTE_ETHER_HDR_LEN)
		return VN_REPLAY_TRUNCATED;
	return vn_fits(txq, record->data, record->stored_len) ? VN_TX_PACKETS : VN_REPLAY_OVERSIZE;
}

bool
replay_next(struct replay *replay, struct vn_queue *txq, struct frame *frame)
{
	struct capfile_record record;

	for (;;) {
		int ret = capfile_next(&replay->file, &record);

		if (likely(ret > 0)) {
			enum vn_counter verdict = judge(&record, txq);

			if (likely(verdict == VN_TX_PACKETS))
				break;
			vn_count(&txq->counters[verdict], 1);
			continue;
		}
		if (ret < 0) {
			replay->problem = replay->file.problem;
			replay->problem_offset = capfile_offset(&replay->file);
			vn_count(&txq->counters[VN_REPLAY_DAMAGED], 1);
		}
		if (!next_loop(replay))
			return false;
	}

	if (replay->frames_in_loop++ == 0)
		replay->first_stamp = record.time;
	/* A frame stamped before its predecessor follows it at once. */
	if (record.time > replay->first_stamp)
		replay->last_time = RTE_MAX(replay->last_time,
					    replay->loop_start + record.time - replay->first_stamp);
	*frame = (struct frame){record.data, record.stored_len, replay->last_time};
	return true;
}

int
replay_close(struct replay *replay, const char *path, const struct vn_port *port)
{
	uint64_t oversize = vn_port_counter(port, VN_REPLAY_OVERSIZE);
	uint64_t truncated = vn_port_counter(port, VN_REPLAY_TRUNCATED);
	uint64_t foreign = vn_port_counter(port, VN_REPLAY_LINK_TYPE);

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
		vn_log("%s: skipped %" PRIu64 " frames that are not Ethernet", path, foreign);
	if (replay->cannot_loop)
		return vn_failure("%s: cannot read it again: %s", path, replay->file.problem);
	if (oversize + truncated + foreign > 0 && vn_port_counter(port, VN_TX_PACKETS) == 0)
		return vn_failure("%s: nothing was sent", path);
	return 0;
}
