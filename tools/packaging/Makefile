# SPDX-License-Identifier: GPL-2.0
# DKMS and dpkg want their files at the top of a tree, so each gets a copy in .build/.
include ../version.mk

OUT = $(TOP)/.build
MODULE_FILES = Kbuild drivers include tools/kbuild
PACKAGE_FILES = $(MODULE_FILES) Documentation tools/version.mk tools/isertctl tools/qualify \
	tools/packaging
NAME = isert-ng-$(VERSION)
DKMS_SOURCE = $(OUT)/dkms
DEPMOD_CONF = depmod.d/zzz-isert-ng.conf
# Debian's rpm does not know what is installed.
RPM_FLAGS ?= $(if $(wildcard /etc/debian_version),--nodeps)
MAINTAINER = $(shell sed -n 's/^Maintainer: //p' debian/control)

.PHONY: deb rpm dkms-source dkms-package dkms-install dkms-uninstall dkms-checks

# $(call copy,FILES,DIRECTORY). The copy keeps the version of the whole tree.
copy = rm -rf $2 && mkdir -p $2 && (cd $(TOP) && cp -r --parents $1 $2) && \
	rm -rf $2/tools/qualify/__pycache__ && echo $(VERSION) >$2/tools/kbuild/stamp

# $(call forget,PATTERN) removes these copies from DKMS and from /usr/src.
forget = for source in $1; do \
		module=isert-ng/$${source\#*isert-ng-}; \
		[ -z "$$(dkms status $$module)" ] || dkms remove $$module --all || exit; \
		rm -r $$source; \
	done
COPIES = $(patsubst %/dkms.conf,%,$(wildcard /usr/src/isert-ng-*/dkms.conf))

dkms-source:
	$(call copy,$(MODULE_FILES),$(DKMS_SOURCE))
	sed 's/@VERSION@/$(VERSION)/' dkms.conf >$(DKMS_SOURCE)/dkms.conf

# The files of either kind of DKMS package. OFED's ib_isert has a higher version, hence the force.
dkms-package:
	$(MAKE) dkms-source DKMS_SOURCE=$(DESTDIR)/usr/src/$(NAME)
	install -D -m 644 depmod.conf $(DESTDIR)$(LIBDIR)/$(DEPMOD_CONF)
	mkdir -p $(DESTDIR)/usr/share/dkms/modules_to_force_install
	echo isert-ng >$(DESTDIR)/usr/share/dkms/modules_to_force_install/isert-ng

dkms-checks:
	$(if $(wildcard /var/lib/dpkg/info/isert-ng-dkms.prerm), \
		$(error the package isert-ng-dkms is installed: use apt to remove it))
	$(if $(wildcard /usr/lib/$(DEPMOD_CONF)), \
		$(error the package isert-ng-dkms is installed: use dnf to remove it))
	$(if $(filter /usr/src/isert-ng-%,$(TOP)), \
		$(error DKMS keeps its own copies in /usr/src/isert-ng-*: move this clone))

# Nothing is removed until the new module has been built.
dkms-install: dkms-checks dkms-source
	$(TOP)/tools/kbuild/rdma-core $(RELEASE)
	$(if $(wildcard /var/lib/dkms/isert), \
		$(error DKMS would put OFED's ib_isert in the same place: remove isert-dkms))
	[ -d /usr/src/$(NAME) ] || dkms add $(DKMS_SOURCE)
	dkms build --force isert-ng/$(VERSION) -k $(RELEASE) || \
		{ $(call forget,/usr/src/$(NAME)); exit 1; }
	$(call forget,$(filter-out /usr/src/$(NAME),$(COPIES)))
	install -D -m 644 depmod.conf /etc/$(DEPMOD_CONF)
	dkms install --force isert-ng/$(VERSION) -k $(RELEASE)

dkms-uninstall: dkms-checks
	rm -f /etc/$(DEPMOD_CONF)
	$(call forget,$(COPIES))

deb:
	rm -rf $(OUT)/deb
	$(call copy,$(PACKAGE_FILES),$(OUT)/deb/$(NAME))
	cp -r debian $(OUT)/deb/$(NAME)
	printf '%s\n\n  * %s\n\n -- %s  %s\n' 'isert-ng ($(VERSION)) unstable; urgency=medium' \
		'See changelog.rst in isert-ng-tools.' '$(MAINTAINER)' "$$(date -R)" \
		>$(OUT)/deb/$(NAME)/debian/changelog
	cd $(OUT)/deb/$(NAME) && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign
	@ls $(OUT)/deb/*.deb

rpm:
	rm -rf $(OUT)/rpm
	$(call copy,$(PACKAGE_FILES),$(OUT)/rpm/SOURCES/$(NAME))
	tar -C $(OUT)/rpm/SOURCES --remove-files -czf $(OUT)/rpm/SOURCES/$(NAME).tar.gz $(NAME)
	sed -e 's/@VERSION@/$(VERSION)/' -e 's/@MAINTAINER@/$(MAINTAINER)/' \
		-e "s/@DATE@/$$(LC_ALL=C date '+%a %b %d %Y')/" isert-ng.spec >$(OUT)/rpm/isert-ng.spec
	MAKEFLAGS= rpmbuild -bb --define '_topdir $(OUT)/rpm' --define '_rpmdir $(OUT)/rpm' \
		--define '_build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm' \
		$(RPM_FLAGS) $(OUT)/rpm/isert-ng.spec
	@ls $(OUT)/rpm/*.rpm
