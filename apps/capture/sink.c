/* SPDX-License-Identifier: BSD-3-Clause */
#include "sink.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "chunk.h"
#include "util/clock.h"
#include "util/error.h"

#define PIPE_PIECE (8 << 10)
#define LEAST_DIRECT (128 << 10)

static bool
set_direct(const struct sink *sink, bool on)
{
	return fcntl(sink->output.fd, F_SETFL, on ? O_DIRECT : 0) == 0;
}

int
sink_open(struct sink *sink)
{
	const int ret = vn_output_open(&sink->output);
	struct stat file = {0};

	if (ret < 0)
		return ret;
	fstat(sink->output.fd, &file);
	sink->size = 0;
	sink->piece = S_ISREG(file.st_mode) || (S_ISCHR(file.st_mode) && !isatty(sink->output.fd))
			      ? SIZE_MAX
			      : PIPE_PIECE;
	/* A descriptor that came from the shell shares its flags with whoever else has it. */
	sink->direct = S_ISREG(file.st_mode) && !vn_output_is_inherited(sink->output.path);
	return 0;
}

uint8_t *
sink_align(const struct sink *sink, uint8_t *data, size_t len)
{
	const size_t shift = ((uintptr_t)data - sink->size) % PAGE;

	if (!sink->direct || len < LEAST_DIRECT || shift == 0)
		return data;
	return memmove(data - shift, data, len);
}

/* Whatever goes wrong here, plain writes will either manage or say why not. */
static size_t
write_pages(struct sink *sink, const uint8_t *data, size_t len)
{
	size_t done = 0;

	if (set_direct(sink, true)) {
		done = vn_output_write(&sink->output, data, len);
		set_direct(sink, false);
	}
	sink->direct = done == len;
	return done;
}

size_t
sink_write(struct sink *sink, const uint8_t *data, size_t len, _Atomic int64_t *backlog)
{
	size_t done = 0;

	while (done < len) {
		const size_t left = len - done, to_page = -sink->size % PAGE;
		const bool direct = sink->direct && left >= LEAST_DIRECT &&
				    ((uintptr_t)(data + done) - sink->size) % PAGE == 0;
		const size_t wanted = direct ? to_page : RTE_MIN(left, sink->piece);
		const size_t written = wanted ? vn_output_write(&sink->output, data + done, wanted)
					      : write_pages(sink, data + done, left - left % PAGE);

		done += written;
		sink->size += written;
		sink->wrote_at = vn_now();
		if (backlog)
			*backlog -= (int64_t)written;
		if (written < wanted)
			break;
	}
	return done;
}

void
sink_fail(struct sink *sink, size_t torn_bytes)
{
	const struct vn_output *output = &sink->output;

	vn_log("cannot write %s: %m; stopping",
	       strcmp(output->path, "-") ? output->path : "stdout");
	/* On a pipe this fails, but then nobody is reading. */
	if (torn_bytes > 0 &&
	    ftruncate(output->fd, lseek(output->fd, 0, SEEK_CUR) - (off_t)torn_bytes) < 0 &&
	    errno != EINVAL)
		vn_log("%s ends in part of a record: %m", output->path);
}
