/* SPDX-License-Identifier: BSD-3-Clause */
#include "search.h"

#include <math.h>

#include "neighbour/learning.h"

#define PRIMING_FRAMES 20
#define PRIMING_PPS 200
#define FEWEST_FRAMES 10 /* a search for throughput goes no lower than this many in a trial */

struct search {
	struct tester *tester;
	const struct rfc2544_settings *settings;
	struct size_result *result;
	struct vn_rate ceiling; /* for each port, or none */
	double line_rate;       /* in bit/s, or 0 */
	unsigned int ports;     /* that send */
	unsigned int stage, stages, trials_in_stage;
	uint64_t started;
};

struct trial {
	const char *test;
	double pps;     /* 0 for as fast as can be */
	uint64_t count; /* or NO_COUNT */
	uint64_t time;  /* without a count; 0 for the usual */

	struct counts counts;
	double achieved;            /* frames a second */
	enum limit sending, losing; /* why it sent no faster, and who lost what was lost */
};

/* The tests still to come are taken to be as long as those so far. */
static void
show_progress(const struct search *search, const struct trial *trial)
{
	const double so_far =
		search->stage + search->trials_in_stage / (search->trials_in_stage + 3.0);
	const uint64_t left = llround((double)(vn_now() - search->started) / VN_SECOND *
				      (search->stages - so_far) / so_far);

	vn_log("%s %s: %" PRIu64 " frames at %s, lost %" PRIu64 "; test %u of %u, about %" PRIu64
	       ":%02" PRIu64 " left",
	       search->result->name, trial->test, trial->counts.sent,
	       figure_of(trial->achieved, "pps").text, trial->counts.lost, search->stage + 1,
	       search->stages, left / 60, left % 60);
}

static void
evaluate(struct search *search, struct trial *trial, const struct outcome *outcome, bool we_missed)
{
	const struct tester *tester = search->tester;
	const bool slow = outcome->behind > 0 || trial->pps == 0;
	uint64_t end = outcome->ended;

	trial->counts = measure_counts(&tester->measure, ALL_STREAMS);
	/* What waited in the device's queues had not got through when the sending ended. */
	if (outcome->pushed_back && trial->counts.lost == 0)
		end = RTE_MAX(end, measure_last_arrival(&tester->measure));
	trial->achieved = !slow ? trial->pps
				: (double)trial->counts.sent / search->ports * VN_SECOND /
					  (double)(end - outcome->started + 1);
	trial->sending = !slow                  ? LIMIT_OFFERED
			 : outcome->pushed_back ? LIMIT_PUSH_BACK
						: LIMIT_GENERATOR;
	trial->losing = we_missed ? LIMIT_GENERATOR : LIMIT_DEVICE;
}

/* Section 23: the device settles after the last trial, and then learns where frames are to go. */
static int
prepare_device(const struct search *search)
{
	const struct tester *tester = search->tester;
	const int ret = trial_wait(tester, search->started ? search->settings->settle : 0);

	if (ret < 0)
		return ret;
	learning_send(&tester->neighbours, &tester->streams, &tester->senders);
	return trial_wait(tester, search->settings->learn_wait);
}

static int
run(struct search *search, struct trial *trial)
{
	struct tester *tester = search->tester;
	int ret = prepare_device(search);
	const uint64_t missed = vn_ports_total(vn_rx_missed);
	struct outcome outcome;

	if (ret < 0)
		return ret;
	for (unsigned int id = 0; id < tester->streams.count; id++) {
		struct stream *stream = &tester->streams.stream[id];

		stream->spec.sizes = search->result->sizes;
		stream->spec.rate =
			(struct vn_rate){trial->pps > 0 ? VN_RATE_FRAMES : VN_RATE_UNLIMITED,
					 trial->pps / streams_on(&tester->streams, stream->port)};
	}
	ret = trial_run(tester, trial->count,
			trial->count == NO_COUNT ? trial->time ?: search->settings->trial_time : 0,
			&outcome);
	if (ret < 0)
		return ret;
	if (outcome.stuck && !outcome.stuck->carrier)
		return vn_failure("%s: the link went down during a trial: check the device",
				  outcome.stuck->name);
	/* A NIC's counters are read ten times a second. */
	if (measure_counts(&tester->measure, ALL_STREAMS).lost > 0 && tester->linger < 200 * VN_MS)
		for (const uint64_t start = vn_now(); vn_now() - start < 110 * VN_MS;)
			senders_pause(&tester->senders, 10 * VN_MS);
	evaluate(search, trial, &outcome, vn_ports_total(vn_rx_missed) > missed);
	if (trial->test) {
		search->trials_in_stage++;
		show_progress(search, trial);
	}
	return 0;
}

static double
top_rate(const struct size_result *result)
{
	return result->paced ? result->max_pps : 0;
}

/* With no line rate, the first trial shows what the most is. */
static int
run_at_top(struct search *search, struct trial *trial, const char *test)
{
	int ret;

	*trial = (struct trial){.test = test, .pps = top_rate(search->result), .count = NO_COUNT};
	ret = run(search, trial);
	if (ret < 0)
		return ret;
	search->result->reached_pps = trial->achieved;
	if (!search->result->paced)
		search->result->max_pps = RTE_MAX(search->result->max_pps, trial->achieved);
	return ret;
}

static bool
is_within(const struct search *search, double low, double high)
{
	return high - low <= high * search->settings->resolution / 100;
}

static int
find_throughput(struct search *search)
{
	const double lowest = FEWEST_FRAMES * 1e9 / (double)search->settings->trial_time;
	struct size_result *result = search->result;
	struct trial trial;
	int ret = run_at_top(search, &trial, "throughput");

	for (double low = 0, high = result->max_pps; ret == 0; ret = run(search, &trial)) {
		const bool at_top = trial.pps == top_rate(result);

		result->any_returned |= trial.counts.received > 0;
		if (trial.counts.sent > 0 &&
		    loss_percent(trial.counts) <= search->settings->limits.max_loss) {
			/* After a stall, less than was asked for has been shown to get through. */
			result->pps = RTE_MAX(result->pps, trial.achieved);
			low = at_top ? high : trial.pps;
			if (at_top)
				result->limit = trial.sending;
		} else {
			result->limit = trial.losing;
			high = at_top ? trial.achieved : trial.pps;
		}
		if (trial.counts.received == 0 || high < lowest || is_within(search, low, high))
			break;
		trial = (struct trial){
			.test = trial.test, .pps = (low + high) / 2, .count = NO_COUNT};
	}
	return ret;
}

/* The RFC times one frame in the middle of each trial. The rest give the distribution. */
static int
find_latency(struct search *search)
{
	const struct measure *measure = &search->tester->measure;
	struct size_result *result = search->result;
	struct trial trial = {.test = "latency",
			      .pps = result->pps,
			      .count = NO_COUNT,
			      .time = search->settings->latency_time};
	struct histogram all = {0};
	uint64_t sum = 0, tags = 0;

	for (unsigned int i = 0; trial.pps > 0 && i < search->settings->latency_trials; i++) {
		const int ret = run(search, &trial);

		if (ret < 0)
			return ret;
		measure_add_latencies(measure, ALL_STREAMS, &all);
		for (unsigned int id = 0; id < MAX_STREAMS; id++) {
			sum += measure->arrivals[id].tagged;
			tags += measure->arrivals[id].tagged > 0;
		}
	}
	result->latency = histogram_summary(&all);
	result->tagged = tags ? sum / tags : 0;
	return 0;
}

/* From the top down in tenths, until two trials running lose nothing. */
static int
find_loss(struct search *search)
{
	struct size_result *result = search->result;
	struct trial trial;
	int ret = run_at_top(search, &trial, "loss");

	for (unsigned int percent = 100, clean = 0; ret == 0; ret = run(search, &trial)) {
		result->loss[result->loss_count++] =
			(struct loss_point){percent, trial.achieved, loss_percent(trial.counts)};
		if (percent == 100)
			result->loss_limit = trial.sending;
		clean = trial.counts.lost == 0 ? clean + 1 : 0;
		percent -= 100 / LOSS_STEPS;
		if (clean == 2 || percent == 0 || trial.counts.received == 0)
			break;
		trial = (struct trial){.test = trial.test,
				       .pps = result->loss[0].pps * percent / 100,
				       .count = NO_COUNT};
	}
	return ret;
}

static int
search_burst(struct search *search, uint64_t longest, uint64_t *found)
{
	struct size_result *result = search->result;

	*found = 0;
	for (uint64_t high = longest, count = longest;; count = (*found + high) / 2) {
		struct trial trial = {
			.test = "back-to-back", .pps = top_rate(result), .count = count};
		const int ret = run(search, &trial);

		if (ret < 0)
			return ret;
		/* Of several searches, one that lost frames names the limit. */
		if (trial.counts.lost > 0)
			result->burst_limit = trial.losing;
		else if (count == longest && result->burst_limit == LIMIT_OFFERED)
			result->burst_limit = trial.sending;
		*(trial.counts.lost > 0 ? &high : found) = count;
		if (trial.counts.received == 0 || high - *found <= 1 ||
		    is_within(search, (double)*found, (double)high))
			return 0;
	}
}

static int
find_burst(struct search *search)
{
	struct size_result *result = search->result;
	const unsigned int searches = search->settings->burst_searches;
	const uint64_t time = RTE_MIN(search->settings->trial_time, (uint64_t)RFC_BURST);
	struct trial trial;
	int ret = result->reached_pps > 0 ? 0 : run_at_top(search, &trial, "back-to-back");
	const uint64_t longest =
		RTE_MAX(llround(result->reached_pps * (double)time / VN_SECOND), 1LL);
	double mean = 0, squares = 0;

	result->burst_limit = LIMIT_OFFERED;
	for (unsigned int n = 1; ret == 0 && n <= searches; n++) {
		uint64_t found;

		ret = search_burst(search, longest, &found);

		/* Welford's method. */
		const double change = (double)found - mean;

		mean += change / n;
		squares += change * ((double)found - mean);
	}
	result->burst = llround(mean);
	result->burst_deviation = searches > 1 ? sqrt(squares / (searches - 1)) : 0;
	return ret;
}

static int
run_size(struct search *search)
{
	static int (*const tests[])(struct search * search) = {find_throughput, find_latency,
							       find_loss, find_burst};
	struct size_result *result = search->result;
	const struct vn_rate ceiling = search->ceiling;
	int ret = 0;

	result->paced = ceiling.unit != VN_RATE_UNLIMITED;
	result->max_pps = ceiling.value / (ceiling.unit == VN_RATE_BITS ? result->bits : 1);
	result->at_line_rate = search->line_rate > 0 &&
			       result->max_pps * result->bits >= search->line_rate * 0.999;
	for (size_t i = 0; ret == 0 && i < RTE_DIM(tests); i++) {
		if (!(search->settings->tests & 1U << i))
			continue;
		search->trials_in_stage = 0;
		ret = tests[i](search);
		search->stage++;
		if (ret == 0)
			result->done |= 1U << i;
	}
	return ret;
}

/* The speed of the slowest link that has one. */
static double
find_line_rate(void)
{
	uint32_t mbps = UINT32_MAX;

	VN_FOREACH_PORT (port)
		if (port->limits.has_speed && port->mbps > 0)
			mbps = RTE_MIN(mbps, (uint32_t)port->mbps);
	return mbps == UINT32_MAX ? 0 : mbps * 1e6;
}

int
rfc2544_run(struct tester *tester, struct rfc2544 *rfc2544)
{
	struct search search = {.tester = tester,
				.settings = rfc2544->settings,
				.result = rfc2544->results,
				.ceiling = tester->streams.stream[0].spec.rate,
				.line_rate = find_line_rate(),
				.stages = rfc2544->size_count *
					  __builtin_popcount(rfc2544->settings->tests)};
	/* These show a switch the sources, and have a router resolve its neighbours. */
	struct trial priming = {.pps = PRIMING_PPS, .count = PRIMING_FRAMES};
	int ret;

	VN_FOREACH_PORT (port)
		search.ports += streams_on(&tester->streams, port) > 0;
	if (!search.ceiling.unit && search.line_rate > 0)
		search.ceiling = (struct vn_rate){VN_RATE_BITS, search.line_rate};
	ret = run(&search, &priming);
	search.started = vn_now();
	for (; ret == 0 && search.result < rfc2544->results + rfc2544->size_count; search.result++)
		ret = run_size(&search);
	rfc2544->complete = ret == 0;
	return ret;
}
