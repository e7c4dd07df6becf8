// SPDX-License-Identifier: GPL-2.0
/*
 * Steers LIO's negotiation towards values that this connection can serve, and
 * checks the outcome: LIO adopts any answer to a key that it has proposed.
 */
#include "session/negotiate.h"
#include "task/task.h"
#include "verbs/qp.h"

static const char *isert_param(struct iscsit_conn *lio, char *key)
{
	return iscsi_find_param_from_key(key, lio->param_list)->value;
}

/* LIO has checked the administrator's values in this same way. */
static u32 isert_param_number(struct iscsit_conn *lio, char *key)
{
	u32 value;

	return kstrtou32(isert_param(lio, key), 0, &value) ? ISERT_LOGIN_TEXT_LEN : value;
}

static u32 isert_segment_len(const struct isert_conn *conn)
{
	return min(conn->keys.segment_len ?: ISERT_LOGIN_TEXT_LEN,
		   conn->negotiation->max_segment_len);
}

/* By the ACL, or else by the portal group, which for discovery is LIO's own. */
static bool isert_must_authenticate(struct iscsit_conn *lio)
{
	struct se_node_acl *acl = lio->sess->se_sess->se_node_acl;
	s32 own = NA_AUTHENTICATION_INHERITED;

	if (acl && !acl->dynamic_node_acl)
		own = READ_ONCE(isert_acl_attrib(lio)->authentication);
	return own == NA_AUTHENTICATION_INHERITED ? lio->tpg->tpg_attrib.authentication : own;
}

/*
 * LIO counts a login as authenticated once AuthMethod is None and any CHAP key comes. It
 * takes None off its offer only where the portal group itself demands authentication.
 */
static int isert_negotiate_auth(struct iscsit_conn *lio)
{
	if (!isert_must_authenticate(lio))
		return 0;
	return iscsi_change_param_sprintf(lio, "AuthMethod=CHAP");
}

/* For a login that LIO is about to accept. The demand may be newer than its first request. */
bool isert_negotiate_is_authentic(struct iscsit_conn *lio, const struct iscsi_login *login)
{
	return !isert_must_authenticate(lio) ||
	       (login->auth_complete && !strcmp(isert_param(lio, "AuthMethod"), "CHAP"));
}

/* What LIO proposes to an initiator that does not offer a length. */
static int isert_negotiate_propose_segment(struct isert_conn *conn)
{
	return iscsi_change_param_sprintf(conn->lio, "TargetRecvDataSegmentLength=%u",
					  min_t(u32, conn->negotiation->max_segment_len,
						ISERT_LOGIN_TEXT_LEN));
}

/* Once the portal group is known. On an error LIO has refused the login. */
int isert_negotiate_start(struct isert_conn *conn)
{
	static const char *const served[] = {
		"HeaderDigest=None", "DataDigest=None", "ErrorRecoveryLevel=0",
		"MaxConnections=1", "DataPDUInOrder=Yes", "DataSequenceInOrder=Yes",
	};
	struct iscsit_conn *lio = conn->lio;
	int i;

	if (lio->sess->sess_ops->SessionType)
		conn->negotiation->max_segment_len = ISERT_LOGIN_TEXT_LEN;
	else
		conn->negotiation->max_segment_len =
			min(isert_param_number(lio, "MaxXmitDataSegmentLength"),
			    isert_qp_max_segment_len(conn->verbs));

	if (isert_negotiate_auth(lio))
		return -ENOMEM;
	for (i = 0; i < ARRAY_SIZE(served); i++)
		if (iscsi_change_param_sprintf(lio, "%s", served[i]))
			return -ENOMEM;
	return isert_negotiate_propose_segment(conn);
}

/* The most unsolicited data that the keys so far allow; 0 if there is to be no Data-Out. */
static u32 isert_first_burst(struct isert_conn *conn, u32 segment_len)
{
	struct iscsit_conn *lio = conn->lio;

	if (lio->sess->sess_ops->SessionType || strcmp(isert_param(lio, "InitialR2T"), "No"))
		return 0;
	/* That is given up before queue depth is. */
	return min(isert_param_number(lio, "FirstBurstLength"),
		   isert_max_first_burst(conn->verbs->sizes.rq, conn->negotiation->depth,
					 segment_len));
}

static int isert_negotiate_stock_up(struct isert_conn *conn, u32 segment_len, u32 burst,
				    enum isert_rank rank)
{
	u32 pdus = isert_pdus_per_command(!burst, burst, segment_len);
	u32 window = isert_window(conn->verbs->sizes.rq, conn->negotiation->depth, pdus);
	int err = -ECONNRESET;

	mutex_lock(&conn->verbs->lock);
	if (!isert_conn_closing(conn))
		err = isert_rq_stock_up(conn, window * pdus + ISERT_SPARE_RECVS, segment_len, rank);
	mutex_unlock(&conn->verbs->lock);
	return err;
}

/* Where memory is short, gives up Data-Out, and then halves the segment until the buffers fit. */
static int isert_negotiate_fit(struct isert_conn *conn, u32 *burst)
{
	u32 wanted = isert_segment_len(conn), len = wanted;
	int err, shortage = 0;

	*burst = isert_first_burst(conn, len);
	for (;;) {
		bool least = len == ISERT_MIN_SEGMENT_LEN && !*burst;

		err = isert_negotiate_stock_up(conn, len, *burst,
					       least ? ISERT_RANK_NEEDED : ISERT_RANK_AMPLE);
		if (!err || least || err == -ECONNRESET)
			break;
		shortage = err;
		if (!*burst)
			len = rounddown_pow_of_two(len - 1);
		*burst = 0;
	}

	conn->negotiation->max_segment_len = len;
	if (shortage && !err)
		isert_conn_warn(conn, "gets segments of %u bytes and InitialR2T=Yes: %s", len,
				isert_shortage_text(shortage));
	return err;
}

/* What no write can fill needs no buffer. The default is kept, as some initiators assume it. */
static void isert_negotiate_cap_segment(struct isert_conn *conn)
{
	u32 burst = min_not_zero(isert_param_number(conn->lio, "FirstBurstLength"),
				 conn->keys.first_burst_len);

	if (isert_keys_address_in_doubt(&conn->keys) || burst < ISERT_LOGIN_TEXT_LEN)
		burst = ISERT_LOGIN_TEXT_LEN;
	conn->negotiation->max_segment_len = min(conn->negotiation->max_segment_len, burst);
}

/**
 * isert_negotiate_provide() - set aside the session's memory, and offer no more than it serves
 * @conn: an authentic login, whose first operational keys are in @conn->keys
 *
 * Return: 0, or an errno for isert_shortage_text().
 */
int isert_negotiate_provide(struct isert_conn *conn)
{
	struct iscsit_conn *lio = conn->lio;
	struct se_node_acl *acl = lio->sess->se_sess->se_node_acl;
	u32 depth = lio->sess->sess_ops->SessionType ? 1 : READ_ONCE(acl->queue_depth), burst;
	int err;

	conn->negotiation->depth = isert_window(conn->verbs->sizes.rq, depth, 1);
	if (!isert_reserve(&conn->reservation, isert_tasks_cost(conn->negotiation->depth),
			   ISERT_RANK_NEEDED))
		return -ENOBUFS;

	/* Without unsolicited data, both meanings of a Write STag's address are the same. */
	if (isert_keys_address_in_doubt(&conn->keys) &&
	    (iscsi_change_param_sprintf(lio, "ImmediateData=No") ||
	     iscsi_change_param_sprintf(lio, "InitialR2T=Yes")))
		return -ENOMEM;

	isert_negotiate_cap_segment(conn);
	err = isert_negotiate_fit(conn, &burst);
	if (err)
		return err;
	if (burst ? iscsi_change_param_sprintf(lio, "FirstBurstLength=%u", burst) :
		    iscsi_change_param_sprintf(lio, "InitialR2T=Yes"))
		return -ENOMEM;
	return isert_negotiate_propose_segment(conn) ? -ENOMEM : 0;
}

/* For each request, after its keys are in conn->keys and before LIO reads them. */
int isert_negotiate_request(struct isert_conn *conn)
{
	/* LIO answers an initiator's MaxRecvDataSegmentLength with this. */
	return iscsi_change_param_sprintf(conn->lio, "MaxXmitDataSegmentLength=%u",
					  isert_segment_len(conn));
}

static const char *isert_negotiate_finish_normal(struct isert_conn *conn)
{
	struct iscsit_session *sess = conn->lio->sess;
	struct iscsi_sess_ops *ops = sess->sess_ops;
	struct isert_params *params = &conn->params;

	if (ops->ErrorRecoveryLevel || ops->MaxConnections > 1 || !ops->DataPDUInOrder) {
		/* Else LIO would keep the session, for a recovery that cannot come. */
		ops->ErrorRecoveryLevel = 0;
		return "the initiator answered a key with more than was offered";
	}

	isert_keys_copy_name(params->initiator_name, sess->se_sess->se_node_acl->initiatorname);
	isert_keys_copy_name(params->target_name, sess->tpg->tpg_tiqn->tiqn);
	params->max_immediate_len = ops->ImmediateData ? ops->FirstBurstLength : 0;
	params->initial_r2t = ops->InitialR2T;
	params->first_burst_len = ops->FirstBurstLength;
	params->protection = sess->se_sess->sup_prot_ops != TARGET_PROT_NORMAL;
	params->queue_depth = sess->cmdsn_window;
	return NULL;
}

/* Fills conn->params, all but the window. Returns NULL, or why the login must be refused. */
const char *isert_negotiate_finish(struct isert_conn *conn)
{
	struct iscsi_conn_ops *ops = conn->lio->conn_ops;
	struct isert_params *params = &conn->params;

	/* LIO leaves it at 0 when the initiator relies on the default. */
	if (ops->MaxRecvDataSegmentLength < ISERT_MIN_SEGMENT_LEN)
		ops->MaxRecvDataSegmentLength = ISERT_LOGIN_TEXT_LEN;

	params->discovery = conn->lio->sess->sess_ops->SessionType;
	params->recv_segment_len = isert_segment_len(conn);
	params->send_segment_len = ops->MaxRecvDataSegmentLength;
	if (!params->discovery)
		return isert_negotiate_finish_normal(conn);

	/* Initiators receive a discovery session in their login buffer. */
	params->send_segment_len = min_t(u32, params->send_segment_len, ISERT_LOGIN_TEXT_LEN);
	params->initial_r2t = true;
	params->queue_depth = 1;
	return NULL;
}
