/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The driver's view of the registers allows no access, so each load or store faults. The handler
 * carries out the instruction, and steps over it. Registers are volatile and 32 bits wide, which
 * leaves a compiler only plain moves.
 */
#include <errno.h>
#include <signal.h>
#include <ucontext.h>

#include "model.h"

#define LOAD 0x8b
#define STORE 0x89
#define STORE_CONSTANT 0xc7
#define DIRECT_STORE "\x0f\x38\xf9" /* MOVDIRI, which rings doorbells on the CPUs that have it */

static struct sigaction previous;

/* The bytes that give the operands, from the ModRM byte on. */
static size_t
operand_size(const uint8_t *modrm)
{
	const unsigned int mode = modrm[0] >> 6;
	const bool indexed = (modrm[0] & 7) == 4, has_base = mode != 0 || (modrm[indexed] & 7) != 5;

	return 1 + indexed + (mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0);
}

static void
emulate(struct nic *nic, uint32_t offset, greg_t *cpu)
{
	static const int by_number[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
					REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
					REG_R12, REG_R13, REG_R14, REG_R15};
	const uint8_t *code;

	memcpy(&code, &cpu[REG_RIP], sizeof(code));

	const uint8_t rex = (*code & 0xf8) == 0x40 ? *code++ : 0;
	const bool direct = memcmp(code, DIRECT_STORE, 3) == 0;
	const uint8_t opcode = direct ? STORE : *code, *modrm = code + (direct ? 3 : 1);
	greg_t *operand = &cpu[by_number[(*modrm >> 3 & 7) | (rex & 4) << 1]];
	uint32_t constant;

	code = modrm + operand_size(modrm);
	if (opcode == LOAD) {
		*operand = nic->function->read(nic, offset);
	} else if (opcode == STORE) {
		nic->function->write(nic, offset, *operand);
	} else if (opcode == STORE_CONSTANT) {
		memcpy(&constant, code, sizeof(constant));
		code += sizeof(constant);
		nic->function->write(nic, offset, constant);
	} else {
		model_fail("%s: opcode %#x on register %#x is no 32-bit move", nic->address, opcode,
			   offset);
	}
	cpu[REG_RIP] = (greg_t)code;
}

static void
handle_fault(int signal, siginfo_t *info, void *context)
{
	const uint8_t *address = info->si_addr;
	const int error = errno;

	for (unsigned int i = 0; i < model.count; i++) {
		struct nic *nic = model.nics[i];

		if (!nic->bar || address < nic->bar || address >= nic->bar + BAR_SIZE)
			continue;
		model_lock();
		emulate(nic, address - nic->bar, ((ucontext_t *)context)->uc_mcontext.gregs);
		model_unlock();
		errno = error;
		return;
	}
	/* A real fault. It comes again at once, to whatever handled it before. */
	sigaction(signal, &previous, NULL);
}

void
trap_install(void)
{
	const struct sigaction action = {.sa_sigaction = handle_fault, .sa_flags = SA_SIGINFO};
	struct sigaction old;

	sigaction(SIGSEGV, &action, &old);
	if (old.sa_sigaction != handle_fault)
		previous = old;
}
