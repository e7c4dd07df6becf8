# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build
KERNEL ?= 6.12
MODULE ?= ours
GUESTS ?= $(if $(TEST),0,$(shell nproc))

RELEASE = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' $(KDIR)/include/generated/utsrelease.h)
SOURCES = $(addprefix $(CURDIR)/,Kbuild drivers include)
OUT = $(CURDIR)/.build/module
KBUILD = $(MAKE) -C $(KDIR) M=$(OUT)
DEPMOD_DIR = $(INSTALL_MOD_PATH)/etc/depmod.d
DEPMOD = /sbin/depmod --basedir $(INSTALL_MOD_PATH)/ $(INSTALL_MOD_PATH:%=--config $(DEPMOD_DIR)) \
	$(RELEASE)

TOOL_LIBRARIES = libsmartcols-dev libxml2-dev
PYTHON = /usr/bin/python3
LAB = $(PYTHON) -m tools.lab --kernel $(KERNEL) --module $(MODULE)

.PHONY: modules install uninstall clean help demo test test-unit test-guest coverage bench soak lint
.PHONY: test-races test-cluster deb rpm dkms-install dkms-uninstall test-tools test-install

define HELP
make             build ib_isert.ko for the running kernel, or for KDIR=DIRECTORY
make install     install it under updates/, where it shadows the kernel's own
make uninstall   remove it again
make deb         build the packages isert-ng-dkms and isert-ng-tools in .build/deb/
make rpm         build the same as RPMs in .build/rpm/
make dkms-install, make dkms-uninstall
                 have DKMS build and install the module for this and each new kernel
make demo        move verified data through it in a QEMU guest; needs no RDMA hardware
make test        run the four below
make test-unit   test the pure logic on the host, under ASan and UBSan
make test-tools  test isertctl and the manual on the host
make test-install
                 install by DKMS in clean roots, and boot them
make test-guest  test the module in QEMU guests
    TEST=WORDS     only the tests whose names match, as for pytest -k
    KERNEL=NAME    6.12 (the default), 6.1, 7.3, debug, kcsan,
                   6.12-rt, 6.12-arm64 or 6.12-ppc64el-64k
    MODULE=stock   the kernel's own ib_isert instead of ours
make test-races  run the data, loss and abort tests on CPUs that really run at once
make test-cluster
                 fail a Pacemaker cluster over under verified I/O, and show each step
    FAILOVERS=20 SEED=NUMBER
make coverage    show which lines the tests have run, after make test KERNEL=debug
make bench       count the instructions that an I/O costs, ours beside the stock module's
    ROWS=NAMES     rows or suites: main (the default), all, or see BENCH_FLAGS=--list
make soak        mix verified I/O with random faults, on the debug kernel
    MINUTES=30 CYCLES=2000 SEED=NUMBER
make lint        run every linter and type checker
make clean       remove .build/
endef

# kbuild writes beside the sources, so it is given a tree of links to them.
modules: $(KDIR)/Makefile
	@mkdir -p $(OUT)/tools
	@ln -sfn $(CURDIR)/tools/kbuild $(OUT)/tools/kbuild
	@find $(OUT) -xtype l -delete
	@cp -rsf $(SOURCES) $(OUT)
	+$(KBUILD) modules

$(KDIR)/Makefile:
	$(error no kernel headers in $(KDIR): install them, or set KDIR)

install: $(KDIR)/Makefile
	$(if $(wildcard $(OUT)/modules.order),,$(error nothing to install: run make first))
	+$(KBUILD) INSTALL_MOD_DIR=updates DEPMOD=true modules_install
	install -D -m 644 tools/packaging/depmod.conf $(DEPMOD_DIR)/zzz-isert-ng.conf
	$(DEPMOD)

uninstall: $(KDIR)/Makefile
	rm -f $(INSTALL_MOD_PATH)/lib/modules/$(RELEASE)/updates/drivers/infiniband/ulp/isert/ib_isert.ko*
	rm -f $(DEPMOD_DIR)/zzz-isert-ng.conf
	$(DEPMOD)

deb rpm dkms-install dkms-uninstall:
	$(MAKE) -C tools/packaging $@ $(if $(filter dkms-install,$@),RELEASE=$(RELEASE))

dkms-install: $(KDIR)/Makefile

clean:
	rm -rf .build

help:
	@: $(info $(HELP))

demo:
	@$(LAB) demo

# One stage after the other, whichever fail.
test:
	@failed=; for stage in $(if $(TEST),,test-unit test-tools test-install) test-guest; do \
		$(MAKE) $$stage || failed="$$failed $$stage"; \
	done; [ -z "$$failed" ] || { echo "failed:$$failed"; false; }

test-unit:
	@$(LAB) install clang libclang-rt-14-dev libcmocka-dev
	$(MAKE) -C selftests/unit KDIR="$$($(LAB) --kernel 6.12 headers)"

test-tools:
	@$(LAB) install python3-pytest python3-docutils bash-completion mandoc tmux \
		kmod $(TOOL_LIBRARIES)
	$(PYTHON) -m pytest selftests/tools

test-install:
	@$(LAB) install python3-pytest python3-pytest-xdist python3-docutils git \
		build-essential debhelper dh-dkms rpm rpmlint $(TOOL_LIBRARIES)
	$(PYTHON) -m pytest selftests/install -n $(GUESTS) $(PYTEST_FLAGS)

test-guest:
	@$(LAB) install python3-pytest python3-pytest-xdist python3-docutils librdmacm-dev \
		$(TOOL_LIBRARIES)
	@$(LAB) prepare
	$(PYTHON) -m pytest selftests/guest -n $(GUESTS) -k '$(TEST)' \
		--kernel $(KERNEL) --module $(MODULE) $(PYTEST_FLAGS)

RACY = test_transfers or test_loss or test_task_ or test_late_ or test_stalls or test_2_concurrent

test-races:
	@$(MAKE) test-guest GUESTS=0 TEST='($(RACY)) and not harsh$(if $(TEST), and ($(TEST)))' \
		PYTEST_FLAGS='--parallel-cpus $(PYTEST_FLAGS)'

coverage:
	@$(LAB) coverage

bench:
	@set -f; $(PYTHON) -m tools.bench --kernel $(KERNEL) $(BENCH_FLAGS) $(ROWS)

soak:
	@$(LAB) install librdmacm-dev python3-pytest
	@PYTHONPATH=.:selftests:selftests/guest $(PYTHON) -m soak $(MINUTES:%=--minutes %) \
		$(CYCLES:%=--cycles %) $(SEED:%=--seed %) $(SOAK_FLAGS)

test-cluster:
	@$(LAB) install python3-docutils $(TOOL_LIBRARIES)
	@PYTHONPATH=.:selftests:selftests/guest $(PYTHON) -m cluster --kernel $(KERNEL) \
		$(FAILOVERS:%=--failovers %) $(SEED:%=--seed %)

lint:
	@tools/lint/run
