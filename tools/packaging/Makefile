# SPDX-License-Identifier: GPL-2.0
# DKMS and dpkg want their files at the top of a tree, so each gets a copy in .build/.
include ../version.mk

OUT = $(TOP)/.build
MODULE_FILES = Kbuild drivers include
DKMS_SOURCE = $(OUT)/dkms
DEB_SOURCE = $(OUT)/deb/isert-ng-$(VERSION)
MAINTAINER = $(shell sed -n 's/^Maintainer: //p' debian/control)

.PHONY: deb dkms-source dkms-install dkms-uninstall

dkms-source:
	rm -rf $(DKMS_SOURCE)
	mkdir -p $(DKMS_SOURCE)
	cd $(TOP) && cp -r $(MODULE_FILES) $(DKMS_SOURCE)
	sed 's/@VERSION@/$(VERSION)/' dkms.conf >$(DKMS_SOURCE)/dkms.conf

# DKMS would keep an earlier build of the same version.
dkms-install: dkms-source dkms-uninstall
	dkms install $(DKMS_SOURCE) -k $(RELEASE)

dkms-uninstall:
	$(if $(wildcard /var/lib/dpkg/info/isert-ng-dkms.prerm), \
		$(error the package isert-ng-dkms is installed: use apt to remove it))
	$(if $(filter /usr/src/isert-ng-%,$(TOP)), \
		$(error DKMS keeps its own copies in /usr/src/isert-ng-*: move this clone))
	for source in $(patsubst %/dkms.conf,%,$(wildcard /usr/src/isert-ng-*/dkms.conf)); do \
		module=isert-ng/$${source#*isert-ng-}; \
		[ -z "$$(dkms status $$module)" ] || dkms remove $$module --all || exit; \
		rm -r $$source; \
	done

deb:
	rm -rf $(OUT)/deb
	mkdir -p $(DEB_SOURCE)
	cd $(TOP) && cp -r --parents $(MODULE_FILES) Documentation \
		tools/version.mk tools/isertctl tools/packaging $(DEB_SOURCE)
	cp -r debian $(DEB_SOURCE)
	printf '%s\n\n  * %s\n\n -- %s  %s\n' 'isert-ng ($(VERSION)) unstable; urgency=medium' \
		'See changelog.rst in isert-ng-tools.' '$(MAINTAINER)' "$$(date -R)" \
		>$(DEB_SOURCE)/debian/changelog
	cd $(DEB_SOURCE) && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign
	@ls $(OUT)/deb/*.deb
