# SPDX-License-Identifier: GPL-2.0
# tools/isertctl/Makefile calls this one.
PREFIX ?= /usr/local
PACKAGE = $(DESTDIR)$(PREFIX)/share/isert-ng/qualify
PROGRAM = $(DESTDIR)$(PREFIX)/bin/isert-qualify
MANUAL = $(DESTDIR)$(PREFIX)/share/man/man8/isert-qualify.8

.PHONY: install uninstall

install:
	install -D -m 644 -t $(PACKAGE) *.py
	install -t $(PACKAGE) isert-qualify
	install -D -m 644 isert-qualify.8 $(MANUAL)
	mkdir -p $(dir $(PROGRAM))
	ln -sf ../share/isert-ng/qualify/isert-qualify $(PROGRAM)

uninstall:
	rm -rf $(PACKAGE) $(PROGRAM) $(MANUAL)
