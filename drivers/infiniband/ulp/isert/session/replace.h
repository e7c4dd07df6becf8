/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_REPLACE_H
#define ISERT_REPLACE_H

#include "base/conn.h"
#include "base/lio.h"

bool isert_replace_is_ours(struct isert_conn *conn);
void isert_replace_older(struct isert_conn *conn);

#endif /* ISERT_REPLACE_H */
