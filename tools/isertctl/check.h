/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERTCTL_CHECK_H
#define ISERTCTL_CHECK_H

#include <stdbool.h>

void check_sessions(void);
bool check_cluster(void);

#endif /* ISERTCTL_CHECK_H */
