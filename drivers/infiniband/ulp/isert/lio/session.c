// SPDX-License-Identifier: GPL-2.0
/* What a session needs of LIO's iSCSI layer, off the path of a command. */
#include "lio/session.h"

void isert_lio_count_logout(struct isert_conn *conn, u8 reason)
{
	struct iscsi_tiqn *tiqn = conn->lio->tpg->tpg_tiqn;

	spin_lock(&tiqn->logout_stats.lock);
	if (reason == ISCSI_LOGOUT_REASON_CLOSE_SESSION)
		tiqn->logout_stats.normal_logouts++;
	else
		tiqn->logout_stats.abnormal_logouts++;
	spin_unlock(&tiqn->logout_stats.lock);
}

/* LIO has opened it to the whole queue depth. */
void isert_lio_narrow_window(struct isert_conn *conn, u32 window)
{
	struct iscsit_session *sess = conn->lio->sess;

	atomic_sub(sess->cmdsn_window - window, &sess->max_cmd_sn);
	sess->cmdsn_window = window;
}

u16 isert_lio_cid(const struct isert_conn *conn)
{
	return conn->lio->cid;
}

struct isert_timeouts isert_lio_timeouts(const struct isert_conn *conn)
{
	const struct iscsi_node_attrib *attrib;

	/* It has no ACL. */
	if (conn->params.discovery)
		return (struct isert_timeouts){ .reply = NA_NOPIN_RESPONSE_TIMEOUT };

	attrib = &to_iscsi_nacl(isert_lio_se_sess(conn)->se_node_acl)->node_attrib;
	return (struct isert_timeouts){
		.idle = READ_ONCE(attrib->nopin_timeout),
		.reply = READ_ONCE(attrib->nopin_response_timeout),
		.data_out = READ_ONCE(attrib->dataout_timeout),
	};
}

/* LIO chooses it by turns. */
unsigned int isert_lio_first_cpu(const struct isert_conn *conn)
{
	return cpumask_first(conn->lio->conn_cpumask) % nr_cpu_ids;
}

/* By cpus_allowed_list. */
bool isert_lio_allows_cpu(const struct isert_conn *conn, unsigned int cpu)
{
	return cpumask_test_cpu(cpu, conn->lio->allowed_cpumask);
}

/**
 * isert_lio_list_targets() - have LIO answer a part of SendTargets
 * @conn: a connection whose post work is paused, since LIO takes a StatSN that we give back
 * @query: the key and its value
 * @offset: the length of the parts so far
 * @listing: the last part, which this one replaces
 *
 * LIO does that only for a command of its own. The PDU that it builds is unused.
 *
 * Return: 0, or an errno.
 */
int isert_lio_list_targets(struct isert_conn *conn, char *query, u32 offset,
			   struct isert_listing *listing)
{
	struct iscsit_cmd *cmd = iscsit_allocate_cmd(conn->lio, TASK_RUNNING);
	bool all = !strcmp(isert_keys_send_targets(query), "All");
	u32 stat_sn = conn->lio->stat_sn;
	struct iscsi_text_rsp rsp = {};
	int ret;

	if (!cmd)
		return -ENOMEM;
	cmd->immediate_cmd = true;
	cmd->cmd_flags = all ? ICF_SENDTARGETS_ALL : ICF_SENDTARGETS_SINGLE;
	cmd->text_in_ptr = query;
	cmd->read_data_done = offset;

	ret = iscsit_build_text_rsp(cmd, conn->lio, &rsp, ISCSI_INFINIBAND);
	conn->lio->stat_sn = stat_sn;
	if (ret >= 0) {
		swap(listing->text, cmd->buf_ptr);
		listing->len = ntoh24(rsp.dlength);
		listing->more = !(rsp.flags & ISCSI_FLAG_CMD_FINAL);
	}
	cmd->text_in_ptr = NULL;
	iscsit_release_cmd(cmd);
	return min(ret, 0);
}

static bool isert_has_port_of(const struct iscsit_session *sess, const struct isert_conn *conn)
{
	const struct iscsit_session *own = conn->lio->sess;

	return sess != own && !memcmp(sess->isid, own->isid, sizeof(own->isid)) &&
	       sess->sess_ops->SessionType == own->sess_ops->SessionType &&
	       !strcmp(sess->sess_ops->InitiatorName, conn->keys.identity[ISERT_INITIATOR_NAME]);
}

/**
 * isert_lio_visit_replaced() - find the sessions that have a login's initiator name and ISID
 * @conn: the login
 * @visit: optional; called under LIO's spinlocks for each that is older, and ours
 *
 * Return: whether they are all ours.
 */
bool isert_lio_visit_replaced(struct isert_conn *conn, void (*visit)(struct isert_conn *older))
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
			else if (visit && iscsi_sna_lt(sess->sid, own->sess->sid))
				visit(lio->context);
		}
		/* One that has failed over TCP lingers for Time2Retain, and is LIO's to end. */
		if (sess->session_state == TARG_SESS_STATE_FAILED)
			all_ours = false;
		spin_unlock(&sess->conn_lock);
	}
	spin_unlock_bh(&se_tpg->session_lock);
	return all_ours;
}
