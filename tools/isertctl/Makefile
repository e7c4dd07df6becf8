# SPDX-License-Identifier: GPL-2.0
include ../version.mk

OUT = $(TOP)/.build/isertctl
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g

.PHONY: install uninstall
# Else debhelper finds a "check" target, for check.c.
.SUFFIXES:

$(OUT)/isertctl: $(wildcard *.[ch]) $(TOP)/drivers/infiniband/ulp/isert/main.c
	@mkdir -p $(OUT)
	$(CC) -Wall -Wextra -D_GNU_SOURCE -DVERSION='"$(VERSION)"' $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) \
		-o $@ $(wildcard *.c) -lsmartcols

PROGRAM = $(DESTDIR)$(PREFIX)/bin/isertctl
MANUAL = $(DESTDIR)$(PREFIX)/share/man/man8/isertctl.8
COMPLETION = $(DESTDIR)$(PREFIX)/share/bash-completion/completions/isertctl

install: $(OUT)/isertctl
	install -D $< $(PROGRAM)
	install -D -m 644 isertctl.8 $(MANUAL)
	install -D -m 644 completion.bash $(COMPLETION)

uninstall:
	rm -f $(PROGRAM) $(MANUAL) $(COMPLETION)
