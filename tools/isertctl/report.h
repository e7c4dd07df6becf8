/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERTCTL_REPORT_H
#define ISERTCTL_REPORT_H

#include "isertctl.h"

struct finding;

__printf(3, 4)
struct finding *report(enum status severity, const char *code, const char *problem, ...);
__printf(2, 3) void advise(struct finding *finding, const char *fix, ...);
enum status report_finish(const struct options *options);

#endif /* ISERTCTL_REPORT_H */
