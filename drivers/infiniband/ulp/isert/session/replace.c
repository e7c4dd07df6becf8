// SPDX-License-Identifier: GPL-2.0
/*
 * A login replaces the session that has its initiator name and ISID. LIO would wait until
 * the backends had finished that session's commands, and with it the portal's thread and
 * every login to the portal group. If the session is one of ours, nothing need wait: the
 * fence keeps its writes from landing late. So we end it ourselves.
 */
#include "session/replace.h"

static bool isert_has_port_of(const struct iscsit_session *sess, const struct isert_conn *conn)
{
	const struct iscsit_session *own = conn->lio->sess;

	return sess != own && !memcmp(sess->isid, own->isid, sizeof(own->isid)) &&
	       sess->sess_ops->SessionType == own->sess_ops->SessionType &&
	       !strcmp(sess->sess_ops->InitiatorName, conn->keys.identity[ISERT_INITIATOR_NAME]);
}

/* Returns whether all the sessions that @conn replaces are ours. With @end, ends those that are. */
static bool isert_replace_visit(struct isert_conn *conn, bool end)
{
	struct iscsit_conn *own = conn->lio, *lio;
	struct se_portal_group *se_tpg = &own->tpg->tpg_se_tpg;
	struct se_session *se_sess;
	bool all_ours = true;

	spin_lock_bh(&se_tpg->session_lock);
	list_for_each_entry(se_sess, &se_tpg->tpg_sess_list, sess_list) {
		struct iscsit_session *sess = se_sess->fabric_sess_ptr;

		if (!isert_has_port_of(sess, conn))
			continue;

		/* A connection leaves this list before LIO gives it up. */
		spin_lock(&sess->conn_lock);
		list_for_each_entry(lio, &sess->sess_conn_list, conn_list) {
			if (lio->conn_transport != own->conn_transport)
				all_ours = false;
			else if (end && iscsi_sna_lt(sess->sid, own->sess->sid))
				isert_conn_fail(lio->context,
						"ended by the administrator or by a new login");
		}
		/* One that has failed over TCP lingers for Time2Retain, and is LIO's to end. */
		if (sess->session_state == TARG_SESS_STATE_FAILED)
			all_ours = false;
		spin_unlock(&sess->conn_lock);
	}
	spin_unlock_bh(&se_tpg->session_lock);
	return all_ours;
}

/* During the login, which has the portal group's turn. */
bool isert_replace_is_ours(struct isert_conn *conn)
{
	return isert_replace_visit(conn, false);
}

/* Once the session is authenticated and registered, and before the initiator hears of that. */
void isert_replace_older(struct isert_conn *conn)
{
	isert_replace_visit(conn, true);
}
