/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Classic BPF to x86-64, with the results of libpcap's interpreter.
 *
 *   eax  A            rsi  the frame                  edx, r9  scratch
 *   ecx  X            rdi  how much of it is visible  r8d      its length
 *
 * M[] is in the red zone. Each jump has 32 bits, so one pass finds every instruction's place and a
 * second writes it. The pages are written and then made executable, and are never both.
 */
#include <pcap/pcap.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "filter.h"

enum condition {
	BELOW = 0x2,
	ABOVE_OR_EQUAL = 0x3,
	EQUAL = 0x4,
	NOT_EQUAL = 0x5,
	ABOVE = 0x7,
	ALWAYS = 0x10,
};

struct jit {
	uint8_t *code; /* NULL in the first pass */
	uint32_t size;
	uint32_t *place;     /* of each instruction, and then of the code that rejects */
	unsigned int reject; /* the index of that */
};

static void
put(struct jit *jit, const void *bytes, size_t len)
{
	if (jit->code)
		memcpy(jit->code + jit->size, bytes, len);
	jit->size += len;
}

#define EMIT(jit, ...)                                                                             \
	put(jit, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

/* The same, followed by a word. */
#define EMIT_WITH(jit, word, ...) (EMIT(jit, __VA_ARGS__), put(jit, &(uint32_t){word}, 4))

static void
jump(struct jit *jit, enum condition condition, unsigned int target)
{
	const uint32_t end = jit->size + (condition == ALWAYS ? 5 : 6);

	if (condition == ALWAYS)
		EMIT_WITH(jit, jit->place[target] - end, 0xe9);
	else
		EMIT_WITH(jit, jit->place[target] - end, 0x0f, 0x80 | condition);
}

static uint8_t
scratch_word(uint32_t index)
{
	return 4 * (index - BPF_MEMWORDS);
}

/* Leaves the offset of the load's end in rdx, or rejects. Offsets are added in 64 bits. */
static void
check_bounds(struct jit *jit, const struct bpf_insn *insn, uint32_t width)
{
	if (insn->k > INT32_MAX - width) {
		EMIT_WITH(jit, insn->k, 0xba);      /* mov edx, k */
		EMIT(jit, 0x48, 0x83, 0xc2, width); /* add rdx, width */
		if (BPF_MODE(insn->code) == BPF_IND)
			EMIT(jit, 0x48, 0x01, 0xca); /* add rdx, rcx */
	} else if (BPF_MODE(insn->code) == BPF_IND) {
		EMIT_WITH(jit, insn->k + width, 0x48, 0x8d, 0x91); /* lea rdx, [rcx + end] */
	} else {
		EMIT_WITH(jit, insn->k + width, 0xba); /* mov edx, end */
	}
	EMIT(jit, 0x48, 0x39, 0xd7); /* cmp rdi, rdx */
	jump(jit, BELOW, jit->reject);
}

static bool
load_from_frame(struct jit *jit, const struct bpf_insn *insn)
{
	switch (BPF_SIZE(insn->code)) {
	case BPF_W:
		check_bounds(jit, insn, 4);
		EMIT(jit, 0x8b, 0x44, 0x16, 0xfc); /* mov eax, [rsi + rdx - 4] */
		EMIT(jit, 0x0f, 0xc8);             /* bswap eax */
		return true;
	case BPF_H:
		check_bounds(jit, insn, 2);
		EMIT(jit, 0x0f, 0xb7, 0x44, 0x16, 0xfe); /* movzx eax, word [rsi + rdx - 2] */
		EMIT(jit, 0x66, 0xc1, 0xc0, 8);          /* rol ax, 8 */
		return true;
	case BPF_B:
		check_bounds(jit, insn, 1);
		EMIT(jit, 0x0f, 0xb6, 0x44, 0x16, 0xff); /* movzx eax, byte [rsi + rdx - 1] */
		return true;
	default:
		return false;
	}
}

static bool
load(struct jit *jit, const struct bpf_insn *insn)
{
	const uint8_t target = BPF_CLASS(insn->code) == BPF_LDX; /* eax or ecx */

	switch (insn->code & ~BPF_LDX) {
	case BPF_IMM:
		EMIT_WITH(jit, insn->k, 0xb8 | target); /* mov target, k */
		return true;
	case BPF_MEM:
		EMIT(jit, 0x8b, 0x44 | target << 3, 0x24,
		     scratch_word(insn->k)); /* mov target, M[k] */
		return true;
	case BPF_LEN:
		EMIT(jit, 0x44, 0x89, 0xc0 | target); /* mov target, r8d */
		return true;
	case BPF_MSH | BPF_B:
		check_bounds(jit, insn, 1);
		EMIT(jit, 0x0f, 0xb6, 0x4c, 0x16, 0xff); /* movzx ecx, byte [rsi + rdx - 1] */
		EMIT(jit, 0x83, 0xe1, 0x0f);             /* and ecx, 15 */
		EMIT(jit, 0xc1, 0xe1, 2);                /* shl ecx, 2 */
		return target;
	default:
		return !target &&
		       (BPF_MODE(insn->code) == BPF_ABS || BPF_MODE(insn->code) == BPF_IND) &&
		       load_from_frame(jit, insn);
	}
}

/* add, or, and, sub, xor and cmp differ in one field. */
static void
combine(struct jit *jit, const struct bpf_insn *insn, uint8_t opcode)
{
	if (BPF_SRC(insn->code) == BPF_X)
		EMIT(jit, opcode | 0x01, 0xc8); /* op eax, ecx */
	else
		EMIT_WITH(jit, insn->k, opcode | 0x05); /* op eax, k */
}

static void
divide(struct jit *jit, const struct bpf_insn *insn)
{
	if (BPF_SRC(insn->code) == BPF_X)
		EMIT(jit, 0x41, 0x89, 0xc9); /* mov r9d, ecx */
	else
		EMIT_WITH(jit, insn->k, 0x41, 0xb9); /* mov r9d, k */
	EMIT(jit, 0x45, 0x85, 0xc9);                 /* test r9d, r9d */
	jump(jit, EQUAL, jit->reject);
	EMIT(jit, 0x31, 0xd2);       /* xor edx, edx */
	EMIT(jit, 0x41, 0xf7, 0xf1); /* div r9d */
	if (BPF_OP(insn->code) == BPF_MOD)
		EMIT(jit, 0x89, 0xd0); /* mov eax, edx */
}

static void
shift(struct jit *jit, const struct bpf_insn *insn)
{
	const uint8_t direction = BPF_OP(insn->code) == BPF_LSH ? 0xe0 : 0xe8;

	if (BPF_SRC(insn->code) == BPF_K) {
		EMIT(jit, 0xc1, direction, insn->k & 31); /* shift eax, k */
		return;
	}
	/* By 32 or more gives 0, where the CPU would take the count's low bits. */
	EMIT(jit, 0xd3, direction); /* shift eax, cl */
	EMIT(jit, 0x83, 0xf9, 32);  /* cmp ecx, 32 */
	EMIT(jit, 0x19, 0xd2);      /* sbb edx, edx */
	EMIT(jit, 0x21, 0xd0);      /* and eax, edx */
}

static bool
calculate(struct jit *jit, const struct bpf_insn *insn)
{
	static const uint8_t opcodes[] = {[BPF_ADD >> 4] = 0x00,
					  [BPF_OR >> 4] = 0x08,
					  [BPF_AND >> 4] = 0x20,
					  [BPF_SUB >> 4] = 0x28,
					  [BPF_XOR >> 4] = 0x30};

	switch (BPF_OP(insn->code)) {
	case BPF_ADD:
	case BPF_OR:
	case BPF_AND:
	case BPF_SUB:
	case BPF_XOR:
		combine(jit, insn, opcodes[BPF_OP(insn->code) >> 4]);
		return true;
	case BPF_MUL:
		if (BPF_SRC(insn->code) == BPF_X)
			EMIT(jit, 0x0f, 0xaf, 0xc1); /* imul eax, ecx */
		else
			EMIT_WITH(jit, insn->k, 0x69, 0xc0); /* imul eax, eax, k */
		return true;
	case BPF_DIV:
	case BPF_MOD:
		divide(jit, insn);
		return true;
	case BPF_LSH:
	case BPF_RSH:
		shift(jit, insn);
		return true;
	case BPF_NEG:
		EMIT(jit, 0xf7, 0xd8); /* neg eax */
		return BPF_SRC(insn->code) == BPF_K;
	default:
		return false;
	}
}

static bool
branch(struct jit *jit, const struct bpf_insn *insn, unsigned int next)
{
	enum condition condition;

	switch (BPF_OP(insn->code)) {
	case BPF_JA:
		/* "protochain" jumps backwards, by wrapping. */
		jump(jit, ALWAYS, next + insn->k);
		return BPF_SRC(insn->code) == BPF_K;
	case BPF_JEQ:
		condition = EQUAL;
		break;
	case BPF_JGT:
		condition = ABOVE;
		break;
	case BPF_JGE:
		condition = ABOVE_OR_EQUAL;
		break;
	case BPF_JSET:
		condition = NOT_EQUAL;
		break;
	default:
		return false;
	}
	if (BPF_OP(insn->code) != BPF_JSET)
		combine(jit, insn, 0x38); /* cmp */
	else if (BPF_SRC(insn->code) == BPF_X)
		EMIT(jit, 0x85, 0xc8); /* test eax, ecx */
	else
		EMIT_WITH(jit, insn->k, 0xa9); /* test eax, k */

	if (insn->jt == 0) {
		jump(jit, condition ^ 1, next + insn->jf);
		return true;
	}
	jump(jit, condition, next + insn->jt);
	if (insn->jf != 0)
		jump(jit, ALWAYS, next + insn->jf);
	return true;
}

static bool
translate(struct jit *jit, const struct bpf_insn *insn, unsigned int next)
{
	switch (insn->code) {
	case BPF_ST:
	case BPF_STX:
		EMIT(jit, 0x89, insn->code == BPF_ST ? 0x44 : 0x4c, 0x24,
		     scratch_word(insn->k)); /* mov M[k], eax or ecx */
		return true;
	case BPF_MISC | BPF_TAX:
		EMIT(jit, 0x89, 0xc1); /* mov ecx, eax */
		return true;
	case BPF_MISC | BPF_TXA:
		EMIT(jit, 0x89, 0xc8); /* mov eax, ecx */
		return true;
	case BPF_RET | BPF_K:
		EMIT_WITH(jit, insn->k, 0xb8); /* mov eax, k */
					       /* fall through */
	case BPF_RET | BPF_A:
		EMIT(jit, 0xc3); /* ret */
		return true;
	default:
		break;
	}
	switch (insn->code > UINT8_MAX ? BPF_MISC : BPF_CLASS(insn->code)) {
	case BPF_LD:
	case BPF_LDX:
		return load(jit, insn);
	case BPF_ALU:
		return calculate(jit, insn);
	case BPF_JMP:
		return branch(jit, insn, next);
	default:
		return false;
	}
}

static void
begin(struct jit *jit, const struct bpf_insn *program, unsigned int count)
{
	uint32_t loaded = 0;

	EMIT(jit, 0xf3, 0x0f, 0x1e, 0xfa); /* endbr64 */
	EMIT(jit, 0x89, 0xcf);             /* mov edi, ecx */
	EMIT(jit, 0x41, 0x89, 0xd0);       /* mov r8d, edx */
	EMIT(jit, 0x31, 0xc0);             /* xor eax, eax */
	EMIT(jit, 0x31, 0xc9);             /* xor ecx, ecx */
	for (unsigned int i = 0; i < count; i++)
		if ((program[i].code & ~BPF_LDX) == BPF_MEM)
			loaded |= 1U << program[i].k;
	for (uint32_t k = 0; k < BPF_MEMWORDS; k++)
		if (loaded >> k & 1)
			EMIT(jit, 0x89, 0x44, 0x24, scratch_word(k)); /* mov M[k], eax */
}

static bool
pass(struct jit *jit, const struct bpf_insn *program, unsigned int count)
{
	jit->size = 0;
	begin(jit, program, count);
	for (unsigned int i = 0; i < count; i++) {
		jit->place[i] = jit->size;
		if (!translate(jit, &program[i], i + 1))
			return false;
	}
	jit->place[jit->reject] = jit->size;
	EMIT(jit, 0x31, 0xc0); /* xor eax, eax */
	EMIT(jit, 0xc3);       /* ret */
	return true;
}

vn_filter_fn *
vn_jit_compile(const struct bpf_insn *program, unsigned int count, size_t *size)
{
	struct jit jit = {.place = calloc(count + 1, sizeof(*jit.place)), .reject = count};
	void *code = MAP_FAILED;

	if (jit.place && pass(&jit, program, count))
		code = mmap(NULL, jit.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			    0);
	if (code != MAP_FAILED) {
		jit.code = code;
		if (!pass(&jit, program, count) ||
		    mprotect(code, jit.size, PROT_READ | PROT_EXEC) < 0) {
			munmap(code, jit.size);
			code = MAP_FAILED;
		}
	}
	free(jit.place);
	*size = code == MAP_FAILED ? 0 : jit.size;
	return code == MAP_FAILED ? NULL : (vn_filter_fn *)code;
}
