# SPDX-License-Identifier: GPL-2.0
# For a Makefile in a directory of tools/.
TOP := $(abspath $(CURDIR)/../..)
VERSION := $(shell $(TOP)/tools/kbuild/version)
