/* SPDX-License-Identifier: BSD-3-Clause */
#include "playlist.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <pcap/pcap.h>
#include <rte_branch_prediction.h>

#include "link_type.h"
#include "util/clock.h"
#include "util/output.h"

/* So many files stay open with their buffers, so that looping over small ones reads nothing. */
#define KEPT_OPEN 8

/* Frames of several queues or interfaces are often recorded this much out of order. */
#define DISORDER (50 * VN_MS)
#define SUSPECT_GAP VN_SECOND
#define LONGEST_GAP (86400 * VN_SECOND) /* any longer is a clock that was set */

#define reject(path, format, ...) vn_bad_option("pcap", "--pcap '%s'" format, path, ##__VA_ARGS__)

bool
paths_parse(struct vn_value *value)
{
	struct paths *paths = value->field;

	while (paths->from_file && !value->location.file && paths->count > 0)
		free(paths->path[--paths->count]);
	paths->from_file = value->location.file != NULL;
	if (paths->count == MAX_CAPTURES)
		return vn_reject(value, "use at most %d files, or join them with mergecap -a",
				 MAX_CAPTURES);
	value->adds = paths->count > 0;
	value->field = &paths->path[paths->count];
	paths->path[paths->count++] = NULL;
	return vn_parse_text(value);
}

static int
reject_link_type(const char *path, uint32_t link_type)
{
	return reject(
		path,
		": its link type is %u (%s), and only Ethernet, Linux cooked, loopback and raw "
		"IP can be sent: extract its IP packets with 'tshark -r FILE -U IP -w NEW'",
		link_type, pcap_datalink_val_to_description((int)link_type) ?: "unknown");
}

/* A pcapng file may start with other links' frames. A pipe cannot be looked through. */
static int
check_contents(struct capfile *file, const char *path, bool may_be_empty)
{
	struct capfile_record record = {.link_type = CAPFILE_ETHERNET};
	const bool is_pcap = file->record_header != 0;
	int ret;

	if (is_pcap && !link_type_can_be_sent(file->interfaces[0].link_type))
		return reject_link_type(path, file->interfaces[0].link_type);
	if (file->input.is_pipe)
		return 0;
	while ((ret = capfile_next(file, &record)) > 0 && !link_type_can_be_sent(record.link_type))
		;
	if (!link_type_can_be_sent(record.link_type))
		return reject_link_type(path, record.link_type);
	if (ret < 0)
		return reject(path, ": at byte %" PRIu64 ", %s; name a whole capture",
			      capfile_offset(file), file->problem);
	if (ret == 0 && !may_be_empty)
		return reject(path, ": it holds no frames; name one that does");
	return capfile_rewind(file) < 0 ? reject(path, ": %s", file->problem) : 0;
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

static bool
is_stdin(const char *path)
{
	return strcmp(path, "-") == 0;
}

static int
open_track(const struct playlist *playlist, struct track *track, bool loops)
{
	const char *path = track->path;
	int fd = is_stdin(path) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
				: open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return reject(path, ": %m; check the path");
	if (isatty(fd))
		return reject(path, " is a terminal: pipe a capture in, or name a file");

	const bool is_pipe = lseek(fd, 0, SEEK_CUR) < 0;

	track->stays_open |= is_pipe || is_stdin(path);
	if (is_pipe && loops)
		fd = copy_to_file(fd, path);
	if (fd < 0)
		return fd;
	track->file = malloc(sizeof(*track->file));
	if (!track->file)
		return vn_no_memory();
	if (capfile_open(track->file, fd, playlist->bell) == 0)
		return 0;
	return reject(
		path, ": %s; %s", track->file->problem,
		track->file->foreign
			? "if Wireshark opens it, convert it with 'editcap -F pcapng FILE NEW', adding -T ether if that refuses"
			: "name a capture file");
}

static void
close_track(struct track *track)
{
	if (track->file)
		capfile_close(track->file);
	free(track->file);
	track->file = NULL;
}

static int
add_track(struct playlist *playlist, const struct paths *paths, bool loops)
{
	struct track *track = &playlist->tracks[playlist->count];
	const char *path = track->path = paths->path[playlist->count];
	int ret;

	for (const struct track *other = playlist->tracks; is_stdin(path) && other < track; other++)
		if (is_stdin(other->path))
			return reject(path, " is given twice, and can be read once: use --loop");
	track->stays_open = playlist->count++ < KEPT_OPEN;
	/* Among a capture's rotated files, those of a quiet hour are empty. */
	ret = open_track(playlist, track, loops)
		      ?: check_contents(track->file, path, paths->count > 1);
	if (ret < 0 || !track->stays_open)
		close_track(track);
	return ret ?: vn_output_protect("--pcap", is_stdin(path) ? "/dev/stdin" : path);
}

int
playlist_open(struct playlist *playlist, const struct paths *paths, bool loops)
{
	int ret = 0;

	playlist->bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	playlist->tracks = calloc(paths->count, sizeof(*playlist->tracks));
	playlist->copy = malloc(CAPFILE_BUFFER);
	if (playlist->bell < 0 || !playlist->tracks || !playlist->copy)
		return vn_failure("cannot prepare the replay: %m");
	while (ret == 0 && playlist->count < paths->count)
		ret = add_track(playlist, paths, loops);
	return ret;
}

static bool
start_track(struct playlist *playlist, struct track *track)
{
	if (!track->file)
		playlist->failed = open_track(playlist, track, false) < 0;
	else if (track->played && capfile_rewind(track->file) < 0)
		playlist->failed = reject(track->path, ": %s", track->file->problem) < 0;
	track->played = true;
	playlist->reference = VN_NEVER;
	return !playlist->failed;
}

static void
end_track(struct playlist *playlist, struct track *track, bool damaged)
{
	if (damaged && !track->problem) {
		track->problem = strdup(track->file->problem);
		track->problem_offset = capfile_offset(track->file);
	}
	if (!track->stays_open)
		close_track(track);
	playlist->playing = false;
	playlist->current++;
}

/* Whether the record after this one goes on from the reference, as if this one were not there. */
static bool
is_outlier(struct playlist *playlist, struct capfile *file, struct capfile_record *record)
{
	const struct capfile_record *next = &playlist->ahead;

	record->data = memcpy(playlist->copy, record->data, record->stored_len);
	playlist->ahead_state = capfile_next(file, &playlist->ahead);
	playlist->has_ahead = playlist->ahead_state != CAPFILE_STARVED;
	return playlist->ahead_state == 1 && !next->untimed &&
	       next->time + DISORDER >= playlist->reference &&
	       (record->time < playlist->reference || next->time + DISORDER < record->time);
}

/* An odd stamp, or a clock that was set, affects one gap. */
static uint64_t
gap_before(struct playlist *playlist, struct capfile *file, struct capfile_record *record)
{
	const uint64_t reference = playlist->reference, stamp = record->time;

	if (unlikely(record->untimed))
		return 0;
	if (unlikely(stamp - reference > SUSPECT_GAP) && reference != VN_NEVER &&
	    (reference - stamp <= DISORDER || is_outlier(playlist, file, record)))
		return 0;
	playlist->reference = stamp;
	return stamp > reference && stamp - reference <= LONGEST_GAP ? stamp - reference : 0;
}

int
playlist_next(struct playlist *playlist, struct played *played)
{
	while (likely(playlist->current < playlist->count && !playlist->failed)) {
		struct track *track = &playlist->tracks[playlist->current];
		int ret = playlist->ahead_state;

		if (unlikely(!playlist->playing) && !start_track(playlist, track))
			break;
		playlist->playing = true;
		if (unlikely(playlist->has_ahead))
			played->record = playlist->ahead;
		else
			ret = capfile_next(track->file, &played->record);
		playlist->has_ahead = false;
		if (likely(ret == 1)) {
			played->first = playlist->reference == VN_NEVER;
			played->gap = gap_before(playlist, track->file, &played->record);
		}
		if (likely(ret > 0))
			return ret;
		end_track(playlist, track, ret < 0);
		if (ret < 0)
			return PLAYLIST_DAMAGED;
	}
	return 0;
}

void
playlist_rewind(struct playlist *playlist)
{
	playlist->current = 0;
}

int
playlist_close(struct playlist *playlist)
{
	for (struct track *track = playlist->tracks; track < playlist->tracks + playlist->count;
	     track++) {
		if (track->problem)
			vn_log("%s: at byte %" PRIu64 ", %s; the rest was skipped", track->path,
			       track->problem_offset, track->problem);
		close_track(track);
	}
	return playlist->failed ? vn_failure("%s: cannot read it again",
					     playlist->tracks[playlist->current].path)
				: 0;
}
