# SPDX-License-Identifier: GPL-2.0
Name:           isert-ng
Version:        @VERSION@
Release:        1%{?dist}
Summary:        iSER transport for the LIO iSCSI target
License:        GPL-2.0-only
Packager:       @MAINTAINER@
Source0:        %{name}-%{version}.tar.gz
BuildRequires:  gcc
BuildRequires:  libsmartcols-devel
BuildRequires:  libxml2-devel
BuildRequires:  make

%description
isert-ng serves iSCSI over RDMA (RFC 7145). It takes the place of the kernel's
ib_isert module, and is configured in the same way.

%package dkms
Summary:        DKMS source of the iSER transport for the LIO iSCSI target
Group:          System/Kernel
BuildArch:      noarch
Requires:       dkms
Requires(post): dkms
Requires(preun): dkms
Recommends:     isert-ng-tools
Recommends:     targetcli
# OFED's own ib_isert.
Conflicts:      isert
Conflicts:      isert-dkms
Conflicts:      kmod-isert

%description dkms
isert-ng serves iSCSI over RDMA (RFC 7145). This package has DKMS build the
module for each kernel whose headers are installed: those of EL 9.4 and later,
and Linux 6.1.28 and later. With MLNX_OFED or DOCA it is built for their core.

%package tools
Summary:        Tools and manual of the iSER transport for the LIO iSCSI target
Group:          System/Base
Requires:       kmod
Recommends:     device-mapper
Recommends:     fio
Recommends:     iproute
Recommends:     iscsi-initiator-utils
Recommends:     sg3_utils

%description tools
isert-ng serves iSCSI over RDMA (RFC 7145). This package holds the manual;
isertctl, which shows, checks and ends sessions; and isert-qualify, which tests
the host's adapter.

%prep
%setup -q

%build
make -C tools/isertctl CFLAGS='%{optflags} -fPIE' LDFLAGS='%{?build_ldflags} -pie'

%install
make -C tools/isertctl install DESTDIR=%{buildroot} PREFIX=%{_prefix}
make -C tools/packaging dkms-package DESTDIR=%{buildroot} LIBDIR=%{_prefix}/lib
gzip -9n %{buildroot}%{_mandir}/man8/*.8
%{!?_enable_debug_packages:strip %{buildroot}%{_bindir}/isertctl}

%check
%{buildroot}%{_bindir}/isertctl --version

# After an upgrade's removal of the old version, which would take the new module with it.
%posttrans dkms
dkms add isert-ng/%{version} || :
for headers in /lib/modules/*/build/Makefile; do
    kernel=$(echo "$headers" | cut -d/ -f4)
    [ ! -e "$headers" ] || dkms install --force isert-ng/%{version} -k "$kernel" || failed=$?
done
# With 77, DKMS has passed over a kernel that is not supported.
[ "${failed:-77}" = 77 ]

%preun dkms
dkms remove isert-ng/%{version} --all || :

%files dkms
%doc Documentation/installing.rst
%{_usrsrc}/%{name}-%{version}
%{_prefix}/lib/depmod.d/zzz-isert-ng.conf
%{_datadir}/dkms/modules_to_force_install/isert-ng

%files tools
%doc Documentation/installing.rst Documentation/admin.rst Documentation/operating.rst
%doc Documentation/cluster.rst Documentation/changelog.rst Documentation/ABI/sysfs-kernel-isert
%{_bindir}/isertctl
%{_bindir}/isert-qualify
%{_datadir}/isert-ng
%{_datadir}/bash-completion/completions/isertctl
%{_mandir}/man8/isertctl.8*
%{_mandir}/man8/isert-qualify.8*
%{_prefix}/lib/systemd/system/isert-metrics.*

%changelog
* @DATE@ @MAINTAINER@ - @VERSION@-1
- See changelog.rst in isert-ng-tools.
