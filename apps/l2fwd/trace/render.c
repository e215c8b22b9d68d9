/* SPDX-License-Identifier: BSD-3-Clause */
#include "render.h"

#include <jansson.h>

#include "app/json.h"
#include "explain.h"
#include "packet/packet.h"
#include "packet/savefile.h"
#include "util/text.h"

#define MOST_NAMED 6 /* of a flood's outputs, in a line of text */

/* A piece of text that is being written. What does not fit is cut. */
struct words {
	FILE *stream;
	char text[8 * MAX_EXPLANATION];
};

static FILE *
words_begin(struct words *words)
{
	words->text[0] = '\0';
	return words->stream = fmemopen(words->text, sizeof(words->text), "w");
}

static const char *
words_end(struct words *words)
{
	if (words->stream)
		fclose(words->stream);
	vn_make_printable(words->text, "");
	return words->text;
}

static bool
has_header(const struct event *event)
{
	return event->stored_len >= RTE_ETHER_HDR_LEN;
}

/* A frame that reached no output was dropped, for its first reason. */
static struct outcome
fate_of(const struct event *event)
{
	for (unsigned int i = 0; i < event->output_count; i++)
		if (!event->outputs[i].drop)
			return event->outputs[i];
	return event->output_count > 0 ? event->outputs[0] : event->at;
}

static void
print_drop(FILE *line, const struct vswitch *sw, const struct event *event, struct outcome outcome)
{
	fprintf(line, "dropped as %s", vn_counter_names[outcome.drop]);
	if (outcome.port != event->finding.input) {
		fputs(" at ", line);
		explain_port(line, sw, event, outcome.port);
	}
	fputs(": ", line);
	explain_drop(line, sw, event, outcome);
}

static void
print_outputs(FILE *line, const struct vswitch *sw, const struct event *event, bool dropped)
{
	const unsigned int most = dropped ? MOST_NAMED / 2 : MOST_NAMED;
	unsigned int count = 0;

	for (const struct outcome *each = event->outputs;
	     each < event->outputs + event->output_count; each++) {
		if ((each->drop != 0) != dropped || ++count > most)
			continue;
		fputs(dropped                          ? " | "
		      : count > 1                      ? ", "
		      : event->finding.host == NO_PORT ? " | flooded to "
						       : " | sent to ",
		      line);
		if (dropped)
			print_drop(line, sw, event, *each);
		else
			explain_output(line, sw, event, each->port);
	}
	if (count > most)
		fprintf(line, dropped ? " | dropped at %u more" : " and %u more", count - most);
}

static void
print_line(FILE *line, const struct renderer *renderer, const struct event *event)
{
	const time_t seconds = (time_t)(event->time / VN_SECOND);
	const struct vswitch *sw = renderer->sw;
	const uint8_t *frame = event_frame(event);
	struct tm clock;

	localtime_r(&seconds, &clock);
	fprintf(line, "%02d:%02d:%02d.%06u %s ", clock.tm_hour, clock.tm_min, clock.tm_sec,
		(unsigned int)(event->time % VN_SECOND / VN_US),
		event->outbound && !event->at.drop ? "to" : "from");
	explain_port(line, sw, event, event->at.drop ? event->finding.input : event->at.port);
	if (has_header(event))
		fprintf(line, " " VN_MAC_FORMAT " > " VN_MAC_FORMAT,
			VN_MAC_BYTES(frame + RTE_ETHER_ADDR_LEN), VN_MAC_BYTES(frame));
	if (event->finding.vlan != NO_VLAN)
		fprintf(line, " in VLAN %u", event->finding.vlan);
	fputs(", ", line);
	vn_describe_payload(line, frame, event->stored_len, event->len);
	if (renderer->tap->traces && has_header(event)) {
		fputs(" | table: ", line);
		explain_table(line, sw, event);
	}
	print_outputs(line, sw, event, false);
	print_outputs(line, sw, event, true);
	explain_withheld(line, sw, event, " | not to all: ");
	if (renderer->tap->traces && !event->at.drop && event->output_count == 0)
		fputs(" | taken by its bond's LACP", line);
	if (event->at.drop) {
		fputs(" | ", line);
		print_drop(line, sw, event, event->at);
	}
}

/* An outcome's "drop" and "why", with null for both if it was sent. */
static json_t *
describe_drop(const struct vswitch *sw, const struct event *event, struct outcome outcome)
{
	struct words why;

	if (!outcome.drop || !words_begin(&why))
		return json_pack("{s:n, s:n}", "drop", "why");
	explain_drop(why.stream, sw, event, outcome);
	return json_pack("{s:s, s:o}", "drop", vn_counter_names[outcome.drop], "why",
			 vn_json_text(words_end(&why)));
}

static void
add_way(json_t *object, const struct vswitch *sw, const struct event *event)
{
	static const char *const answers[] = {NULL,      "xconnect", "group",
					      "unknown", "learned",  "static"};
	const struct finding *finding = &event->finding;
	json_t *sent = json_array(), *dropped = json_array();
	struct words withheld;

	for (const struct outcome *each = event->outputs;
	     each < event->outputs + event->output_count; each++) {
		json_t *item = each->drop ? json_pack("{s:i}", "port", each->port)
					  : json_integer(each->port);

		if (each->drop)
			json_object_update_new(item, describe_drop(sw, event, *each));
		json_array_append_new(each->drop ? dropped : sent, item);
	}
	json_object_update_new(
		object,
		json_pack("{s:s?, s:o, s:o, s:o}", "table", answers[finding->table], "table_port",
			  finding->host == NO_PORT ? json_null() : json_integer(finding->host),
			  "outputs", sent, "output_drops", dropped));
	if (words_begin(&withheld))
		explain_withheld(withheld.stream, sw, event, "");
	json_object_set_new(object, "withheld",
			    *words_end(&withheld) ? vn_json_text(withheld.text) : json_null());
}

static json_t *
describe_mac(const struct event *event, size_t offset)
{
	return has_header(event)
		       ? json_sprintf(VN_MAC_FORMAT, VN_MAC_BYTES(event_frame(event) + offset))
		       : json_null();
}

static void
write_json(const struct renderer *renderer, const struct event *event, FILE *out)
{
	const struct member *member = event_member(renderer->sw, event, event->at.port);
	struct words summary;
	json_t *object;

	if (words_begin(&summary))
		vn_describe_payload(summary.stream, event_frame(event), event->stored_len,
				    event->len);
	object = json_pack("{s:I, s:i, s:o, s:o, s:s, s:i, s:o, s:o, s:o, s:s}", "time_ns",
			   (json_int_t)event->time, "port", event->at.port, "name",
			   member ? vn_json_text(member->port->name) : json_null(), "label",
			   member ? vn_json_label(member->port) : json_null(), "direction",
			   event->outbound ? "out" : "in", "length", event->len, "source",
			   describe_mac(event, RTE_ETHER_ADDR_LEN), "destination",
			   describe_mac(event, 0), "vlan",
			   event->finding.vlan == NO_VLAN ? json_null()
							  : json_integer(event->finding.vlan),
			   "summary", words_end(&summary));
	if (renderer->tap->traces)
		add_way(object, renderer->sw, event);
	json_object_update_new(object, describe_drop(renderer->sw, event, fate_of(event)));
	json_dumpf(object, out, 0);
	fputc('\n', out);
	json_decref(object);
}

static void
write_block(const uint8_t *block, const uint8_t *end, FILE *out)
{
	fwrite(block, 1, end - block, out);
}

/* "member" is NULL for a port that has been deleted. */
static uint32_t
find_interface(struct renderer *renderer, unsigned int number, const struct member *member,
	       FILE *out)
{
	typeof(*renderer->interfaces) *known = &renderer->interfaces[number];
	uint8_t block[FORMAT_MAX_BLOCK];

	if (known->since != 0 && (!member || known->since == member->since))
		return known->id;
	known->id = renderer->interface_count++;
	known->since = member ? member->since : 1;
	write_block(block,
		    vn_format_interface(block, FORMAT_PCAPNG,
					member ? member->port->name : "deleted",
					member ? member->port->spec->label : NULL,
					LINKTYPE_ETHERNET, MAX_SNAP_LENGTH),
		    out);
	return known->id;
}

static void
write_record(struct renderer *renderer, const struct event *event, FILE *out)
{
	static uint8_t block[FORMAT_RECORD_OVERHEAD + UINT16_MAX + 2 * MAX_EXPLANATION];
	const struct member *member = event_member(renderer->sw, event, event->at.port);
	const struct record record = {find_interface(renderer, event->at.port, member, out),
				      event->outbound ? OUTBOUND : INBOUND, event->time,
				      event->stored_len, event->len};
	struct words comment;
	uint8_t *end;

	memcpy(block + vn_format_frame_offset(FORMAT_PCAPNG), event_frame(event),
	       event->stored_len);
	end = vn_format_record(block, FORMAT_PCAPNG, &record);
	if (event->at.drop && words_begin(&comment)) {
		fprintf(comment.stream, "%s: ", vn_counter_names[event->at.drop]);
		explain_drop(comment.stream, renderer->sw, event, event->at);
		end = vn_format_comment(block, words_end(&comment), MAX_EXPLANATION);
	}
	write_block(block, end, out);
}

void
render_start(struct renderer *renderer, FILE *out)
{
	uint8_t block[FORMAT_MAX_BLOCK];

	renderer->began = vn_clock(CLOCK_REALTIME);
	if (renderer->form != AS_PCAPNG)
		return;
	write_block(block,
		    vn_format_file_header(block, FORMAT_PCAPNG, LINKTYPE_ETHERNET, MAX_SNAP_LENGTH),
		    out);
	FOREACH_MEMBER (member, renderer->sw)
		if (renderer->tap->port == NO_PORT || renderer->tap->port == member->port->id)
			find_interface(renderer, member->port->number, member, out);
	/* libpcap refuses a file with none. */
	if (renderer->interface_count == 0)
		find_interface(renderer, 0, NULL, out);
}

void
render_event(struct renderer *renderer, const struct event *event, FILE *out)
{
	struct words line;

	if (renderer->form == AS_PCAPNG) {
		write_record(renderer, event, out);
	} else if (renderer->form == AS_JSON) {
		write_json(renderer, event, out);
	} else if (words_begin(&line)) {
		print_line(line.stream, renderer, event);
		fprintf(out, "%s\n", words_end(&line));
	}
}

/* The counts are the whole capture's, and go with its first interface. */
void
render_end(const struct renderer *renderer, uint64_t frames, FILE *out)
{
	const uint64_t unseen = tap_unseen(renderer->tap);
	const struct interface_totals totals = {renderer->began, vn_clock(CLOCK_REALTIME),
						frames + unseen, unseen};
	uint8_t block[FORMAT_MAX_BLOCK];

	if (renderer->form == AS_PCAPNG)
		write_block(block, vn_format_totals(block, FORMAT_PCAPNG, 0, &totals), out);
}
