# SPDX-License-Identifier: GPL-2.0
# For a Makefile in a directory of tools/. The module states the version, and nothing else does.
TOP := $(abspath $(CURDIR)/../..)
VERSION := $(shell sed -n 's/^MODULE_VERSION("\(.*\)");/\1/p' $(TOP)/drivers/infiniband/ulp/isert/main.c)
