/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_HISTORY_H
#define ISERT_HISTORY_H

#include "base/conn.h"

void isert_history_add(const struct isert_conn *conn);
void isert_history_clear(void);

#endif /* ISERT_HISTORY_H */
