# SPDX-License-Identifier: GPL-2.0
subdir-ccflags-y := -I$(src)/include
obj-m += drivers/infiniband/ulp/isert/
