// SPDX-License-Identifier: GPL-2.0
/*
 * A QEMU plugin that counts every instruction of an x86-64 Linux guest, by
 * address, by CPU and by the modules that are on the stack when it runs. The
 * CPUs must share one host thread.
 *
 * It unwinds nothing. Code in a module makes that module the innermost one.
 * A call files the current context under the address of the stack slot that
 * it pushes, and the return that pops the slot brings the context back. That
 * also follows task switches, which return through the other task's stack.
 *
 * The RDMA core is a library, and its code counts for whoever has called it.
 * Only its CQ poller, and the handler that queues that, are a module's own.
 * What a kworker does between work items counts for the item that it ran last.
 *
 * The one argument, dir=PATH, holds "window", which counter.py fills to order
 * a measurement, and receives "counts" when the window closes.
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "qemu_plugin.h"

#define KERNEL_TEXT	0xffffffff80000000
#define MODULE_TEXT	0xffffffffc0000000
#define PAGE_SHIFT	12
#define STACK_SLOTS	0x8000000UL
#define STACK_SHIFT	14
#define STACKS		0x100000
#define MAX_CPUS	8

/* Passes when the code at @address has run @remaining more times. */
struct mark {
	uint64_t address;
	uint64_t remaining;
};

struct range {
	uint64_t start, end;
};

struct window {
	struct mark start, stop;
	struct range block_layer, worker_loop, rdma_core;
	uint64_t cq_poller, cq_handler;
	uint64_t timer_interrupt;
};

/* The page of the innermost module code, and the address of the outermost, from KERNEL_TEXT. */
union context {
	struct {
		uint64_t innermost : 20;
		uint64_t outermost : 31;
		uint64_t in_block_layer : 1;
		uint64_t between_items : 1;
		uint64_t cpu : 3;
	};
	uint64_t key;
};

struct tally {
	union context context;
	uint64_t runs;
	struct tally *next;
};

/* QEMU's unit of translation. Only its last instruction can call or return. */
struct block {
	uint64_t address;
	size_t instructions;
	struct tally *tallies;
	struct block *next;
};

struct cpu {
	union context context;
	struct block *running;
	/* In last_items, for the stack that is in use. */
	union context *last_item;
};

int qemu_plugin_version = 1;

static char counts_path[PATH_MAX];
static struct window *window;
static union context *stack_slots;
static union context last_items[STACKS];
static struct cpu cpus[MAX_CPUS] = { [0 ... MAX_CPUS - 1].last_item = last_items };
static struct block *blocks;
static bool counting;

static void *zalloc(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		err(1, "calloc");
	return memory;
}

static void count(struct block *block, union context context)
{
	struct tally **link = &block->tallies, *tally;

	while (*link && (*link)->context.key != context.key)
		link = &(*link)->next;
	tally = *link ?: zalloc(sizeof(*tally));

	/* Move it to the front: the next run most likely has this context too. */
	*link = tally->next;
	tally->next = block->tallies;
	block->tallies = tally;
	tally->context = context;
	tally->runs++;
}

static void write_counts(void)
{
	FILE *file = fopen(counts_path, "w");
	struct tally *tally;

	if (!file)
		err(1, "%s", counts_path);
	for (struct block *block = blocks; block; block = block->next) {
		while ((tally = block->tallies)) {
			fprintf(file, "%lu %d %d %d %d %lu\n", block->address,
				tally->context.innermost, tally->context.outermost,
				tally->context.in_block_layer, tally->context.cpu,
				tally->runs * block->instructions);
			block->tallies = tally->next;
			free(tally);
		}
	}
	if (fclose(file))
		err(1, "%s", counts_path);
}

static bool passes(struct mark *mark, uint64_t address)
{
	return address == mark->address && mark->remaining && !--mark->remaining;
}

static bool within(const struct range *range, uint64_t address)
{
	return address >= range->start && address < range->end;
}

static bool is_a_modules_own(uint64_t address)
{
	if (within(&window->rdma_core, address))
		return address == window->cq_poller || address == window->cq_handler;
	return address >= MODULE_TEXT;
}

static void follow(struct cpu *cpu, uint64_t address)
{
	union context *context = &cpu->context;

	if (is_a_modules_own(address)) {
		uint64_t offset = address - KERNEL_TEXT;
		bool begins_item = context->between_items;

		*context = (union context){
			.innermost = offset >> PAGE_SHIFT,
			.outermost = context->outermost ? context->outermost : offset,
		};
		if (begins_item)
			*cpu->last_item = *context;
	} else if (!address || address == window->timer_interrupt) {
		/* A tick is not the work of whatever it happens to interrupt. */
		context->key = 0;
	} else if (within(&window->block_layer, address)) {
		context->in_block_layer = 1;
	} else if (within(&window->worker_loop, address)) {
		*context = (union context){ .between_items = 1 };
	}
}

static void block_runs(unsigned int number, void *data)
{
	struct cpu *cpu = &cpus[number];
	struct block *block = data;
	union context context;

	cpu->running = block;
	follow(cpu, block->address);

	if (passes(&window->stop, block->address)) {
		counting = false;
		write_counts();
	}
	if (passes(&window->start, block->address))
		counting = true;
	if (!counting)
		return;
	context = cpu->context.between_items ? *cpu->last_item : cpu->context;
	context.cpu = number;
	count(block, context);
}

/* The high bits keep stacks in different regions of the address space apart. */
static union context *stack_slot(uint64_t address)
{
	return &stack_slots[((address >> 3) + (address >> 40) * 0x9e3779b1) % STACK_SLOTS];
}

/*
 * QEMU also reports later accesses, such as an interrupt's, against the last
 * instruction that it instrumented. Only the first one is the block's own.
 */
static bool first_access(struct cpu *cpu, struct block *block, uint64_t address)
{
	if (block != cpu->running)
		return false;
	cpu->running = NULL;
	cpu->last_item = &last_items[(address >> STACK_SHIFT) % STACKS];
	return true;
}

static void call_accesses(unsigned int cpu, uint32_t access, uint64_t address, void *block)
{
	if (qemu_plugin_mem_is_store(access) && first_access(&cpus[cpu], block, address))
		*stack_slot(address) = cpus[cpu].context;
}

static void return_accesses(unsigned int cpu, uint32_t access, uint64_t address, void *block)
{
	if (first_access(&cpus[cpu], block, address)) {
		cpus[cpu].context = *stack_slot(address);
		stack_slot(address)->key = 0;
	}
}

static void watch_stack(struct qemu_plugin_insn *last, struct block *block)
{
	const uint8_t *code = qemu_plugin_insn_data(last);

	/* Skip the CS and REX prefixes of patched indirect calls. */
	while (*code == 0x2e || (*code & 0xf0) == 0x40)
		code++;
	if (code[0] == 0xe8 || (code[0] == 0xff && (code[1] & 0x38) == 0x10))
		qemu_plugin_register_vcpu_mem_cb(last, call_accesses, QEMU_PLUGIN_CB_NO_REGS,
						 QEMU_PLUGIN_MEM_RW, block);
	else if (code[0] == 0xc3)
		qemu_plugin_register_vcpu_mem_cb(last, return_accesses, QEMU_PLUGIN_CB_NO_REGS,
						 QEMU_PLUGIN_MEM_RW, block);
}

static void block_translated(uint64_t id, struct qemu_plugin_tb *tb)
{
	struct block *block = zalloc(sizeof(*block));

	block->instructions = qemu_plugin_tb_n_insns(tb);
	block->next = blocks;
	blocks = block;
	/* All of user space is address 0. */
	if (qemu_plugin_tb_vaddr(tb) >= KERNEL_TEXT) {
		block->address = qemu_plugin_tb_vaddr(tb);
		watch_stack(qemu_plugin_tb_get_insn(tb, block->instructions - 1), block);
	}
	qemu_plugin_register_vcpu_tb_exec_cb(tb, block_runs, QEMU_PLUGIN_CB_NO_REGS, block);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	char window_path[PATH_MAX];
	const char *dir;

	if (argc != 1 || strncmp(argv[0], "dir=", strlen("dir=")))
		errx(1, "the counter takes one argument, dir=PATH");
	dir = argv[0] + strlen("dir=");
	snprintf(counts_path, sizeof(counts_path), "%s/counts", dir);
	snprintf(window_path, sizeof(window_path), "%s/window", dir);

	window = mmap(NULL, sizeof(*window), PROT_READ | PROT_WRITE, MAP_SHARED,
		      open(window_path, O_RDWR), 0);
	stack_slots = mmap(NULL, STACK_SLOTS * sizeof(*stack_slots), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (window == MAP_FAILED || stack_slots == MAP_FAILED)
		err(1, "mapping %s and the stack slots", window_path);

	qemu_plugin_register_vcpu_tb_trans_cb(id, block_translated);
	return 0;
}
