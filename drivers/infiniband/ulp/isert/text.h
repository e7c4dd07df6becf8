/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_TEXT_H
#define ISERT_TEXT_H

#include "task.h"

void isert_text_receive(struct isert_conn *conn, struct isert_task *task,
			const struct isert_rx *rx);
void isert_text_free(struct isert_conn *conn);

#endif /* ISERT_TEXT_H */
