/* SPDX-License-Identifier: BSD-3-Clause */

/* The JIT against libpcap's interpreter. Each frame ends at a page that cannot be read. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <pcap/pcap.h>

#include "filter/mbuf.h"
#include "unit.h"

#define PAGE 4096
#define LONGEST 128

static const char *const expressions[] = {
	"",
	"ip",
	"ip6",
	"arp",
	"tcp",
	"udp",
	"icmp",
	"icmp6",
	"not tcp",
	"vlan",
	"vlan 5 and udp",
	"vlan and vlan and ip",
	"mpls",
	"pppoes",
	"ether multicast",
	"ether broadcast",
	"ip multicast",
	"ether src 02:00:00:00:00:01",
	"ether host 02:00:00:00:00:02",
	"host 10.0.0.1",
	"dst net 10.0.0.0/30",
	"net fd00::/8",
	"ip6 host fd00::1",
	"port 53",
	"udp port 53 or tcp port 80",
	"portrange 1-1024",
	"tcp[13] == 0x10",
	"tcp[tcpflags] & (tcp-syn|tcp-fin) != 0",
	"ip[6:2] & 0x1fff = 0",
	"ip[0] & 15 > 5",
	"greater 100",
	"less 64",
	"len - 14 >= ip[2:2]",
	"ip[8] * 3 + 1 > 100",
	"ip[8] / ip[9] > 2",
	"ip[8] % ip[1] = 0",
	"ip[8] % 7 = 1",
	"ip[12:4] ^ ip[16:4] = 3",
	"ip[8] << ip[9] > 64",
	"ip[12:4] >> ip[8] = 0",
	"-ip[8] & 1 = 1",
	"ip[ip[9]] > 3",
	"icmp[icmptype] = icmp-echo",
	"ip protochain 6",
	"ip6 protochain 17",
	"geneve",
	"llc",
	"stp",
	"ether[4000000000] = 0",
	"tcp port 80 and (((ip[2:2] - ((ip[0]&0xf)<<2)) - ((tcp[12]&0xf0)>>2)) != 0)",
};

#define MACS "\2\0\0\0\0\2\2\0\0\0\0\1"
#define IPV4(protocol) "\x08\0\x45\0\0\x30\0\1\x40\0\x40" protocol "\0\0\x0a\0\0\1\x0a\0\0\2"
#define PORTS "\0\x35\0\x50\0\0\0\1\0\0\0\1\x50\x10"

static const char samples[][LONGEST] = {
	MACS IPV4("\x06") PORTS,
	MACS IPV4("\x11") PORTS,
	MACS IPV4("\x01") "\x08",
	MACS "\x81\0\0\5" IPV4("\x11") PORTS,
	MACS
	"\x86\xdd\x60\0\0\0\0\x20\x11\x40\xfd\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1\xfd\0\0\0\0\0\0\0\0\0\0\0\0\0\0\2" PORTS,
	"\xff\xff\xff\xff\xff\xff\2\0\0\0\0\1\x08\x06\0\1\x08\0\6\4\0\1",
};

static uint8_t *fence;

static int
set_up(void **state)
{
	fence = (uint8_t *)mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				-1, 0) +
		PAGE;
	return mprotect(fence, PAGE, PROT_NONE);
}

/* At every cut. Returns how many of them matched. */
static unsigned int
compare(const struct vn_filter *filter, const uint8_t *frame, uint32_t len)
{
	unsigned int matches = 0;

	assert_true(filter->code_size > 0);
	for (uint32_t visible = 0; visible <= len; visible++) {
		const uint8_t *copy = memcpy(fence - visible, frame, visible);
		const unsigned int expected = bpf_filter(filter->program, copy, len, visible);

		assert_int_equal(filter->run(filter->program, copy, len, visible), expected);
		matches += expected != 0;
	}
	return matches;
}

static void
real_expressions_agree(void **state)
{
	uint64_t seed = fuzz_seed();
	unsigned int matched = 0;

	for (size_t i = 0; i < LENGTH(expressions); i++) {
		char error[PCAP_ERRBUF_SIZE];
		struct vn_filter *filter = vn_filter_compile(expressions[i], error, sizeof(error));
		unsigned int matches = 0;

		if (!filter)
			fail_msg("%s: %s", expressions[i], error);
		for (unsigned int round = 0; round < 300 * fuzz_scale(); round++) {
			uint8_t frame[LONGEST];

			memcpy(frame, samples[round % LENGTH(samples)], sizeof(frame));
			for (uint32_t changes = random_below(&seed, 5); changes > 0; changes--)
				frame[random_below(&seed, 60)] = random_below(&seed, 256);
			matches += compare(filter, frame, 60 + random_below(&seed, LONGEST - 60));
		}
		matched += matches > 0;
		vn_filter_free(filter);
	}
	assert_true(matched > LENGTH(expressions) * 2 / 3);
}

static uint32_t
random_constant(uint64_t *seed)
{
	static const uint32_t edges[] = {
		0, 1, 31, 32, 33, INT32_MAX - 2, INT32_MAX, 1U << 31, UINT32_MAX - 3, UINT32_MAX};

	switch (random_below(seed, 4)) {
	case 0:
		return edges[random_below(seed, LENGTH(edges))];
	case 1:
		return random_below(seed, UINT32_MAX);
	default:
		return random_below(seed, LONGEST);
	}
}

/* "ahead" instructions follow it. */
static struct bpf_insn
random_instruction(uint64_t *seed, uint32_t ahead)
{
	static const uint16_t loads[] = {BPF_W | BPF_ABS,          BPF_H | BPF_ABS, BPF_B | BPF_ABS,
					 BPF_W | BPF_IND,          BPF_H | BPF_IND, BPF_B | BPF_IND,
					 BPF_LDX | BPF_MSH | BPF_B};
	static const uint16_t moves[] = {BPF_IMM,           BPF_LDX | BPF_IMM,  BPF_LEN,
					 BPF_LDX | BPF_LEN, BPF_MISC | BPF_TAX, BPF_MISC | BPF_TXA,
					 BPF_ALU | BPF_NEG};
	static const uint16_t scratch[] = {BPF_MEM, BPF_LDX | BPF_MEM, BPF_ST, BPF_STX};
	static const uint16_t sums[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_DIV, BPF_MOD,
					BPF_OR,  BPF_AND, BPF_XOR, BPF_LSH, BPF_RSH};
	const uint16_t source = random_below(seed, 2) ? BPF_X : BPF_K;
	struct bpf_insn insn = {.k = random_constant(seed)};

	switch (random_below(seed, 7)) {
	case 0:
		insn.code = loads[random_below(seed, LENGTH(loads))];
		if (random_below(seed, 4) > 0)
			insn.k %= LONGEST / 2;
		break;
	case 1:
		insn.code = moves[random_below(seed, LENGTH(moves))];
		break;
	case 2:
		insn.code = scratch[random_below(seed, LENGTH(scratch))];
		insn.k %= BPF_MEMWORDS;
		break;
	case 3:
		insn.code = BPF_JMP | BPF_OP(random_below(seed, 5) << 4);
		insn.code |= insn.code == (BPF_JMP | BPF_JA) ? 0 : source;
		insn.jt = random_below(seed, RTE_MIN(ahead, 256U));
		insn.jf = random_below(seed, RTE_MIN(ahead, 4U));
		if (insn.code == (BPF_JMP | BPF_JA))
			insn.k = insn.jf;
		break;
	default:
		insn.code = BPF_ALU | sums[random_below(seed, LENGTH(sums))] | source;
		/* libpcap refuses the one, and leaves the other to the compiler. */
		if (BPF_OP(insn.code) == BPF_DIV || BPF_OP(insn.code) == BPF_MOD)
			insn.k += insn.k == 0;
		if (BPF_OP(insn.code) == BPF_LSH || BPF_OP(insn.code) == BPF_RSH)
			insn.k %= 32;
	}
	return insn;
}

static void
random_programs_agree(void **state)
{
	uint64_t seed = fuzz_seed(), matches = 0;

	for (unsigned int round = 0; round < 20000 * fuzz_scale(); round++) {
		const uint32_t count =
			2 * BPF_MEMWORDS + 2 + random_below(&seed, round % 50 ? 24 : 600);
		struct bpf_insn program[700];
		struct vn_filter *filter;
		uint8_t frame[LONGEST];

		/* The interpreter leaves M[] as it finds it. */
		for (uint32_t k = 0; k < BPF_MEMWORDS; k++) {
			program[2 * k] = (struct bpf_insn){BPF_IMM, 0, 0, random_constant(&seed)};
			program[2 * k + 1] = (struct bpf_insn){BPF_ST, 0, 0, k};
		}
		for (uint32_t i = 2 * BPF_MEMWORDS; i < count - 1; i++)
			program[i] = random_instruction(&seed, count - 1 - i);
		program[count - 1] =
			(struct bpf_insn){BPF_RET | (round % 9 ? BPF_A : BPF_K), 0, 0, round};
		for (size_t i = 0; i < sizeof(frame); i++)
			frame[i] = random_below(&seed, 256);
		filter = vn_filter_load(program, count);
		assert_non_null(filter);
		matches += compare(filter, frame, random_below(&seed, LONGEST)) > 0;
		vn_filter_free(filter);
	}
	assert_true(matches > 5000);
}

static void
invalid_programs_are_refused(void **state)
{
	const struct bpf_insn end = {BPF_RET | BPF_K, 0, 0, 1};

	assert_null(vn_filter_load(&end, 0));
	assert_null(vn_filter_load((struct bpf_insn[]){{BPF_ST, 0, 0, BPF_MEMWORDS}, end}, 2));
	assert_null(vn_filter_load((struct bpf_insn[]){{BPF_JMP | BPF_JEQ, 1, 0, 0}, end}, 2));
	assert_null(vn_filter_load((struct bpf_insn[]){end, {BPF_IMM, 0, 0, 0}}, 2));
}

static void
a_chain_matches_as_its_frame_does(void **state)
{
	for (size_t i = 0; i < LENGTH(expressions); i++) {
		struct vn_filter *filter = vn_filter_compile(expressions[i], NULL, 0);

		for (uint16_t cut = 1; cut < LONGEST; cut++) {
			uint8_t frame[LONGEST];
			struct rte_mbuf tail = {
				.buf_addr = frame, .data_off = cut, .data_len = LONGEST - cut};
			const struct rte_mbuf head = {.buf_addr =
							      memcpy(fence - cut, samples[0], cut),
						      .data_len = cut,
						      .pkt_len = LONGEST,
						      .next = &tail};

			memcpy(frame, samples[0], sizeof(frame));
			assert_int_equal(vn_filter_match_mbuf(filter, &head),
					 vn_filter_match(filter, frame, LONGEST, LONGEST));
		}
		vn_filter_free(filter);
	}
}

static void
no_page_is_writable_and_executable(void **state)
{
	struct vn_filter *filter = vn_filter_compile("tcp", NULL, 0);
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];

	assert_true(filter->code_size > 0);
	while (fgets(line, sizeof(line), maps))
		assert_null(strstr(line, " rwx"));
	fclose(maps);
	vn_filter_free(filter);
}

/* As systemd's MemoryDenyWriteExecute= does it. */
static void
the_interpreter_serves_where_code_is_forbidden(void **state)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mprotect, 0, 3),
		BPF_STMT(BPF_LD | BPF_ABS, offsetof(struct seccomp_data, args[2])),
		BPF_JUMP(BPF_JMP | BPF_JSET, PROT_EXEC, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	int status = -1;

	if (fork() == 0) {
		prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
		prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		      &(struct sock_fprog){LENGTH(rules), rules});

		const struct vn_filter *filter = vn_filter_compile("tcp", NULL, 0);

		_exit(filter->code_size > 0 ||
		      !vn_filter_match(filter, (const uint8_t *)samples[0], 60, 60) ||
		      vn_filter_match(filter, (const uint8_t *)samples[1], 60, 60));
	}
	wait(&status);
	assert_int_equal(status, 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(real_expressions_agree),
		cmocka_unit_test(random_programs_agree),
		cmocka_unit_test(invalid_programs_are_refused),
		cmocka_unit_test(a_chain_matches_as_its_frame_does),
		cmocka_unit_test(no_page_is_writable_and_executable),
		cmocka_unit_test(the_interpreter_serves_where_code_is_forbidden),
	};

	return cmocka_run_group_tests(tests, set_up, NULL);
}
