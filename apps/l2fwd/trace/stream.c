/* SPDX-License-Identifier: BSD-3-Clause */
#include "stream.h"

#include <inttypes.h>
#include <jansson.h>
#include <unistd.h>

#include "render.h"

/* The control lock is held for a piece. */
#define LONGEST_PIECE (2 * VN_MS)
#define LARGEST_PIECE (128 << 10)

struct stream {
	struct vn_sequel sequel;
	struct vswitch *sw;
	struct tap tap;
	struct renderer renderer;
	FILE *out; /* writes a piece's bytes, which are sent after their length */
	char *bytes;
	size_t len;
	uint64_t id, frames, most, told_unseen;
	bool started, detached, stuck;
	LIST_ENTRY(stream) entry;
};

static LIST_HEAD(, stream) streams;

static void
detach(struct stream *stream)
{
	if (!stream->detached)
		stream->stuck = !tap_detach(stream->sw, &stream->tap);
	stream->detached = true;
}

/* Returns whether the stream is over. */
static bool
take_events(struct stream *stream, FILE *out)
{
	const uint64_t deadline = vn_now() + LONGEST_PIECE;
	const struct event *event = NULL;
	struct tap_ring *ring;

	if (!stream->started)
		render_start(&stream->renderer, out);
	stream->started = true;
	if (stream->sequel.must_end || stream->tap.port == PORT_GONE)
		detach(stream);
	while (stream->frames < stream->most && (event = tap_peek(&stream->tap, &ring))) {
		if (ftell(out) >= LARGEST_PIECE || (ftell(out) > 0 && vn_now() >= deadline))
			return false;
		render_event(&stream->renderer, event, out);
		tap_pass(ring, event);
		stream->frames++;
	}
	return stream->frames == stream->most || stream->detached;
}

static const char *
why_it_ended(const struct stream *stream)
{
	if (stream->tap.port == PORT_GONE)
		return "the port has been deleted";
	return vn_stopping() ? "the switch has stopped" : "";
}

static bool
write_piece(struct vn_sequel *sequel, FILE *piece)
{
	struct stream *stream = container_of(sequel, struct stream, sequel);
	FILE *out = stream->out;
	uint64_t unseen;
	bool over;

	rewind(out);
	vn_control_lock();
	over = take_events(stream, out);
	if (over)
		render_end(&stream->renderer, stream->frames, out);
	vn_control_unlock();
	fflush(out);
	/* What went by after the last frame that was asked for is no loss. */
	unseen = stream->frames == stream->most ? stream->told_unseen : tap_unseen(&stream->tap);
	if (stream->len > 0 || over || unseen != stream->told_unseen) {
		fprintf(piece, "{\"bytes\": %zu, \"frames\": %" PRIu64 ", \"unseen\": %" PRIu64,
			stream->len, stream->frames, unseen);
		fprintf(piece, over ? ", \"end\": \"%s\"}\n" : "}\n", why_it_ended(stream));
		fwrite(stream->bytes, 1, stream->len, piece);
	}
	stream->told_unseen = unseen;
	return !over;
}

static void
free_stream(struct stream *stream)
{
	if (stream->out)
		fclose(stream->out);
	free(stream->bytes);
	tap_free_rings(&stream->tap);
	vn_filter_free(stream->tap.match.filter);
	free(stream);
}

static void
close_stream(struct vn_sequel *sequel)
{
	struct stream *stream = container_of(sequel, struct stream, sequel);

	vn_control_lock();
	detach(stream);
	LIST_REMOVE(stream, entry);
	vn_control_unlock();
	/* A stuck worker may be in the middle of writing to it. */
	if (!stream->stuck)
		free_stream(stream);
}

/* The first word is a port if one has that name, and otherwise starts the expression. */
static int
read_words(struct tap *tap, const char *first, const char *rest)
{
	char text[VN_MAX_PORT_TEXT + 1];
	struct vn_value value = {.text = text, .field = &tap->match};
	struct vn_port *port = NULL;
	int ret;

	vn_log_mute(true);
	ret = first[0] ? vn_port_lookup(first, &port) : 0;
	vn_log_mute(false);
	if (ret < 0 && ret != -VN_NOT_FOUND)
		return vn_port_lookup(first, &port);
	if (port && port->send_only)
		return vn_bad_input("%s is the mirror: read it with vecnet-capture", port->title);
	tap->port = port ? port->id : NO_PORT;
	snprintf(text, sizeof(text), "%s %s", port ? "" : first, rest);
	if (text[strspn(text, " ")] == '\0' || allow_parse(&value))
		return 0;
	if (port)
		return vn_bad_input("'%.600s': %s", rest, value.problem);
	return vn_fail(
		VN_NOT_FOUND, NULL, "",
		"no port is '%.200s', as 'vecnet-ctl port list' shows; nor is it an expression: %s",
		first, value.problem);
}

static int
read_request(struct stream *stream, const char *const *arguments)
{
	static const struct vn_option form = {.placeholder = "text|json|pcapng"},
				      count = {.max = INT64_MAX};
	uint64_t position;
	struct vn_value values[] = {
		{.option = &form, .text = arguments[0], .field = &position},
		{.option = &count, .text = arguments[1], .field = &stream->most}};

	if (!vn_parse_choice(&values[0]) || !vn_parse_number(&values[1]))
		return vn_bad_input("a bad form or count: %s%s", values[0].problem,
				    values[1].problem);
	stream->most = stream->most ?: UINT64_MAX;
	stream->tap.only_drops = strcmp(arguments[2], "drops") == 0;
	stream->renderer.sw = stream->sw;
	stream->renderer.tap = &stream->tap;
	stream->renderer.form = position - 1;
	return read_words(&stream->tap, arguments[3], arguments[4]);
}

int
stream_start(struct vswitch *sw, const struct vn_request *request, bool traces)
{
	static uint64_t last_id;
	struct stream *stream = calloc(1, sizeof(*stream));
	int ret;

	if (!stream)
		return vn_no_memory();
	stream->sequel =
		(struct vn_sequel){.write = write_piece, .free = close_stream, .is_stream = true};
	stream->sw = sw;
	stream->id = ++last_id;
	stream->tap.traces = traces;
	stream->out = open_memstream(&stream->bytes, &stream->len);
	ret = stream->out ? read_request(stream, request->arguments) ?: tap_attach(sw, &stream->tap)
			  : vn_no_memory();
	if (ret < 0) {
		free_stream(stream);
		return ret;
	}
	LIST_INSERT_HEAD(&streams, stream, entry);
	*request->sequel = &stream->sequel;
	fprintf(request->answer, "{\"stream\": \"%d.%" PRIu64 "\"}\n", getpid(), stream->id);
	return 0;
}

int
stream_end(const struct vn_request *request)
{
	struct stream *stream;
	char id[48];

	LIST_FOREACH (stream, &streams, entry) {
		snprintf(id, sizeof(id), "%d.%" PRIu64, getpid(), stream->id);
		if (strcmp(id, request->arguments[0]) == 0)
			detach(stream);
	}
	return vn_answer(request, json_object());
}
