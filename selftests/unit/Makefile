# SPDX-License-Identifier: GPL-2.0
# The module's pure logic, built for the host: unit tests, then a seeded run of each fuzzer.

SEED ?= 1
FUZZ_RUNS ?= 500000

MODULE = ../../drivers/infiniband/ulp/isert
OUT = ../../.build/unit
LOGIC = $(wildcard $(MODULE)/wire/*.c)
HEADERS = $(wildcard $(MODULE)/wire/*.h *.h shim/*.h shim/*/*.h)
TESTS = $(basename $(wildcard test_*.c))
FUZZERS = $(basename $(wildcard fuzz_*.c))

# Debian keeps the protocol headers in a second directory.
KERNEL_INCLUDES = $(addsuffix /include,$(KDIR) $(KDIR:%-amd64=%-common))
CC = clang
CFLAGS = -g -O1 -Wall -Werror -fsanitize=address,undefined -fno-sanitize-recover=all \
	 -D'__packed=__attribute__((packed))' \
	 -Ishim -I$(MODULE) $(addprefix -idirafter ,$(KERNEL_INCLUDES))

.PHONY: all $(TESTS) $(FUZZERS)
all: $(TESTS) $(FUZZERS)

$(TESTS): %: $(OUT)/%
	SEED=$(SEED) $<

$(FUZZERS): %: $(OUT)/%
	$< -seed=$(SEED) -runs=$(FUZZ_RUNS) -max_len=1024 -len_control=0 -verbosity=0 \
		-artifact_prefix=$(OUT)/

$(OUT)/test_%: test_%.c $(LOGIC) $(HEADERS) | $(OUT)
	$(CC) $(CFLAGS) -o $@ $< $(LOGIC) -lcmocka -pthread

$(OUT)/fuzz_%: fuzz_%.c $(LOGIC) $(HEADERS) | $(OUT)
	$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $< $(LOGIC)

$(OUT):
	mkdir -p $@
