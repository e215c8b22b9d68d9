/* SPDX-License-Identifier: BSD-3-Clause */

/* "trace" and "capture". The switch writes what they print, and this passes it on piece by piece.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "control/socket.h"
#include "ctl.h"
#include "util/clock.h"

#define LARGEST_PIECE (1 << 20)
#define LAST_PIECE_MS 3000

/* timeout(1) and a terminal's process group can deliver one request twice. */
#define REPEAT_GAP (500 * VN_MS)

struct stream {
	const struct options *options;
	struct answer answer;
	json_t *header; /* the last piece's, or at first the answer */
	char id[64];
	int out;
	int signals;     /* a descriptor for those that end it */
	uint64_t ending; /* since when, or 0 */
};

static int
watch_signals(void)
{
	struct sigaction hangup;
	sigset_t signals;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	/* Under nohup, a hang-up stays ignored. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

/* So that frames which are still in the switch's rings are not lost. */
static void
ask_for_end(struct stream *stream)
{
	struct options options = *stream->options;
	struct answer answer;

	options.instance = NULL;
	options.socket = stream->answer.path;
	options.words = (char *[]){stream->id};
	options.count = 1;
	options.json = false;
	ask(&options, "stream end", &answer);
	answer_close(&answer);
	stream->ending = vn_now();
}

/* Returns false, with errno set, if the output's reader has gone or waiting is of no more use. */
static bool
await(struct stream *stream, int fd, short events)
{
	struct pollfd set[] = {{.fd = fd, .events = events},
			       {.fd = stream->out},
			       {.fd = stream->signals, .events = POLLIN}};
	struct signalfd_siginfo signal;
	int ready;

	while ((ready = poll(set, 3, stream->ending ? LAST_PIECE_MS : -1)) < 0 || set[2].revents) {
		if (ready < 0 || read(stream->signals, &signal, sizeof(signal)) < 0)
			continue;
		if (!stream->ending)
			ask_for_end(stream);
		else if (vn_now() - stream->ending > REPEAT_GAP)
			break;
	}
	errno = ready > 0 && !set[2].revents ? EPIPE : ETIMEDOUT;
	return set[0].revents && !set[2].revents;
}

/* A pipe takes only so much without waiting, and a signal must be able to end the wait. */
static bool
pass_on(struct stream *stream, const char *bytes, size_t len)
{
	const size_t most = lseek(stream->out, 0, SEEK_CUR) < 0 ? PIPE_BUF : len;

	while (len > 0) {
		const ssize_t written = await(stream, stream->out, POLLOUT)
						? write(stream->out, bytes, len < most ? len : most)
						: -1;

		if (written < 0)
			return false;
		bytes += written;
		len -= written;
	}
	return true;
}

/* Returns how many bytes the piece has, or -1 if the stream is cut. */
static ssize_t
read_piece(struct stream *stream, char *bytes)
{
	json_t *header = json_loadf(stream->answer.rest, JSON_DISABLE_EOF_CHECK, NULL);
	const size_t len = number_at(header, "bytes");

	if (!header || fgetc(stream->answer.rest) != '\n' || len > LARGEST_PIECE ||
	    fread(bytes, 1, len, stream->answer.rest) < len) {
		json_decref(header);
		return -1;
	}
	json_decref(stream->header);
	stream->header = header;
	return (ssize_t)len;
}

static enum status
copy_pieces(struct stream *stream)
{
	static char bytes[LARGEST_PIECE];
	const struct options *options = stream->options;

	while (!json_object_get(stream->header, "end")) {
		const bool readable = await(stream, fileno(stream->answer.rest), POLLIN);
		const ssize_t len = readable ? read_piece(stream, bytes) : 0;

		if (len < 0)
			return fail(options, FAILED,
				    "the switch has hung up before the end: see its log");
		if (readable && pass_on(stream, bytes, len))
			continue;
		if (errno == ETIMEDOUT)
			return fail(
				options, FAILED,
				"gave up on the last frames: the switch or the output's reader is not running");
		return errno == EPIPE ? DONE
				      : fail(options, FAILED, "cannot write to %s: %m",
					     options->file ?: "stdout");
	}
	return DONE;
}

static enum status
follow(struct stream *stream, const char *verb)
{
	const struct options *options = stream->options;
	enum status status;

	stream->header = json_loads(stream->answer.line, 0, NULL);
	snprintf(stream->id, sizeof(stream->id), "%s", text_at(stream->header, "stream"));
	/* Only now, so that bad input overwrites nothing. */
	if (options->file && strcmp(options->file, "-") != 0)
		stream->out = open(options->file, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (stream->out < 0)
		return fail(options, BAD_INPUT, "cannot write to %s: %m", options->file);
	stream->signals = watch_signals();
	if (!options->quiet)
		fprintf(stderr, "vecnet-ctl: %s; ready\n", verb);
	status = copy_pieces(stream);
	if (!options->quiet)
		fprintf(stderr,
			"vecnet-ctl: %s%s%lld frames; %lld more went by unseen while the reader was behind\n",
			text_at(stream->header, "end"), *text_at(stream->header, "end") ? ": " : "",
			number_at(stream->header, "frames"), number_at(stream->header, "unseen"));
	return status;
}

static enum status
run_stream(const struct options *options, const char *command, const char *verb)
{
	char form[8], count[24], kind[8], first[VN_MAX_REQUEST / 8 + 2] = "",
								     rest[sizeof(first)] = "";
	struct stream stream = {.options = options, .out = STDOUT_FILENO};
	struct options request = *options;
	enum status status;

	if (options->file && options->json)
		return fail(options, BAD_INPUT,
			    "-w writes pcapng, and --json prints text: keep one");
	if (options->file && strcmp(options->file, "-") == 0 && isatty(STDOUT_FILENO))
		return fail(options, BAD_INPUT,
			    "pcapng is not for a terminal: pipe it, name a file, or drop -w");
	snprintf(form, sizeof(form), "%s",
		 options->file   ? "pcapng"
		 : options->json ? "json"
				 : "text");
	snprintf(count, sizeof(count), "%lld", options->frames);
	snprintf(kind, sizeof(kind), "%s", options->drops ? "drops" : "all");
	for (int i = 0; i < options->count; i++) {
		char *text = i == 0 ? first : rest;

		snprintf(strchr(text, '\0'), sizeof(first) - strlen(text), i > 1 ? " %s" : "%s",
			 options->words[i]);
	}
	request.words = (char *[]){form, count, kind, first, rest};
	request.count = 5;
	request.streams = true;
	status = ask(&request, command, &stream.answer);
	if (status == DONE)
		status = follow(&stream, verb);
	answer_close(&stream.answer);
	json_decref(stream.header);
	return status;
}

enum status
run_trace(const struct options *options)
{
	if (options->file)
		return fail(options, BAD_INPUT,
			    "-w is for capture: use that, or send this command's output to a file");
	return run_stream(options, "trace", "tracing");
}

enum status
run_capture(const struct options *options)
{
	return run_stream(options, "capture", "capturing");
}
