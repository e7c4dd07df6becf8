# SPDX-License-Identifier: GPL-2.0
export ISERT_TOP := $(abspath $(src))

ifeq ($(filter %clean,$(MAKECMDGOALS)),)
export ISERT_OFED := $(shell $(ISERT_TOP)/tools/kbuild/rdma-core $(KERNELRELEASE))
ifneq ($(.SHELLSTATUS),0)
$(error no headers for the installed RDMA core)
endif
endif
override KBUILD_EXTRA_SYMBOLS += $(ISERT_OFED:%=%/Module.symvers)

obj-m += drivers/infiniband/ulp/isert/
