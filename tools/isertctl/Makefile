# SPDX-License-Identifier: GPL-2.0
include ../version.mk

OUT = $(TOP)/.build/isertctl
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g

.PHONY: install uninstall
# Else debhelper finds a "check" target, for check.c.
.SUFFIXES:

$(OUT)/isertctl: $(wildcard *.[ch]) $(OUT)/version-$(VERSION)
	$(CC) -Wall -Wextra -D_GNU_SOURCE -DVERSION='"$(VERSION)"' $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) \
		-o $@ $(wildcard *.c) -lsmartcols $(shell xml2-config --cflags --libs)

$(OUT)/version-$(VERSION):
	@mkdir -p $(OUT)
	@rm -f $(OUT)/version-*
	@touch $@

INSTALLED = $(DESTDIR)$(PREFIX)
PROGRAM = $(INSTALLED)/bin/isertctl
MANUAL = $(INSTALLED)/share/man/man8/isertctl.8
COMPLETION = $(INSTALLED)/share/bash-completion/completions/isertctl
ALERTS = $(INSTALLED)/share/isert-ng/alerts.yml
UNITS = isert-metrics.service isert-metrics.timer
UNIT_DIR ?= $(PREFIX)/lib/systemd/system

install: $(OUT)/isertctl
	install -D $< $(PROGRAM)
	install -D -m 644 isertctl.8 $(MANUAL)
	install -D -m 644 completion.bash $(COMPLETION)
	install -D -m 644 prometheus/alerts.yml $(ALERTS)
	install -D -m 644 -t $(DESTDIR)$(UNIT_DIR) $(UNITS:%=prometheus/%)
	$(MAKE) -C ../qualify install PREFIX=$(PREFIX)

uninstall:
	$(MAKE) -C ../qualify uninstall PREFIX=$(PREFIX)
	rm -f $(PROGRAM) $(MANUAL) $(COMPLETION) $(UNITS:%=$(DESTDIR)$(UNIT_DIR)/%)
	rm -rf $(dir $(ALERTS))
