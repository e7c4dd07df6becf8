/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_ORDERING_H
#define ISERT_ORDERING_H

struct se_cmd;

void isert_ordering_leave(struct se_cmd *se_cmd);

#endif /* ISERT_ORDERING_H */
