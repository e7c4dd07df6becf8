// SPDX-License-Identifier: GPL-2.0
/*
 * Our side of LIO's login machinery: its buffers, its keys, its semaphore and its work item.
 * All but the last two functions run in whichever of LIO's contexts has the login.
 */
#include <linux/uaccess.h>

#include "lio/login.h"
#include "wire/sizing.h"

static_assert(ISERT_NAME_LEN >= ISCSI_IQN_LEN);

/* LIO exports iscsi_find_param_from_key(), but not the type of its result. It begins like this. */
struct iscsi_param {
	char *name;
	char *value;
};

static char *const isert_key_names[ISERT_LIO_KEYS] = {
	[ISERT_KEY_AUTH_METHOD] = "AuthMethod",
	[ISERT_KEY_INITIAL_R2T] = "InitialR2T",
	[ISERT_KEY_FIRST_BURST] = "FirstBurstLength",
	[ISERT_KEY_MAX_SEGMENT] = "MaxXmitDataSegmentLength",
};

static void isert_lio_note_first(struct iscsi_login *login, const struct iscsi_login_req *req)
{
	login->leading_connection = !req->tsih;
	login->current_stage = ISCSI_LOGIN_CURRENT_STAGE(req->flags);
	login->version_min = req->min_version;
	login->version_max = req->max_version;
	memcpy(login->isid, req->isid, sizeof(login->isid));
	login->tsih = be16_to_cpu(req->tsih);
	login->cid = be16_to_cpu(req->cid);
	login->init_task_tag = req->itt;
	login->cmd_sn = be32_to_cpu(req->cmdsn);
	login->initial_exp_statsn = be32_to_cpu(req->exp_statsn);
}

/* Gives LIO a request's header. On an error it has refused the login. */
int isert_lio_take_request(struct isert_conn *conn, const struct iscsi_hdr *bhs, bool first)
{
	struct iscsi_login *login = conn->lio->conn_login;

	memcpy(login->req, bhs, ISCSI_HDR_LEN);
	if (first)
		isert_lio_note_first(login, (const struct iscsi_login_req *)bhs);
	return iscsi_target_check_login_request(conn->lio, login);
}

/* Returns LIO's buffer for it, zeroed. Its size is in no header. */
struct isert_text isert_lio_request_text(struct isert_conn *conn)
{
	char *buffer = conn->lio->conn_login->req_buf;
	u32 size = min_t(size_t, ksize(buffer), ISERT_LOGIN_TEXT_LEN);

	memset(buffer, 0, size);
	return (struct isert_text){ .data = buffer, .size = size };
}

void isert_lio_set_request_len(struct isert_conn *conn, u32 len)
{
	hton24(((struct iscsi_login_req *)conn->lio->conn_login->req)->dlength, len);
}

bool isert_lio_joins_session(const struct isert_conn *conn)
{
	return !conn->lio->conn_login->leading_connection;
}

bool isert_lio_is_operational(const struct isert_conn *conn)
{
	return conn->lio->conn_login->current_stage == ISCSI_OP_PARMS_NEGOTIATION_STAGE;
}

/* With @ours, LIO does not look for a session to replace, nor wait for its end. */
void isert_lio_leave_replacing_to_us(struct isert_conn *conn, bool ours)
{
	conn->lio->conn_login->checked_for_existing = ours;
}

const struct iscsi_login_rsp *isert_lio_response(const struct isert_conn *conn)
{
	return (const struct iscsi_login_rsp *)conn->lio->conn_login->rsp;
}

/* @to has room for ISERT_LOGIN_TEXT_LEN bytes. Returns the length. */
u32 isert_lio_copy_response_text(const struct isert_conn *conn, char *to)
{
	const struct iscsi_login *login = conn->lio->conn_login;
	u32 len = min_t(u32, login->rsp_length, ISERT_LOGIN_TEXT_LEN);

	memcpy(to, login->rsp_buf, len);
	return len;
}

bool isert_lio_login_is_complete(const struct isert_conn *conn)
{
	return conn->lio->conn_login->login_complete;
}

/*
 * Before it has authenticated anybody, LIO allocates two commands of its own for each slot of
 * the window: 2 MiB at its deepest. We use one at a time, and only for SendTargets.
 */
int isert_lio_adopt_login(struct isert_conn *conn)
{
	struct se_session *se_sess = isert_lio_se_sess(conn);

	conn->lio_login->np = conn->lio->conn_login->np;
	sbitmap_queue_free(&se_sess->sess_tag_pool);
	kvfree(se_sess->sess_cmd_map);
	return transport_alloc_session_tags(se_sess, 1, sizeof(struct iscsit_cmd));
}

/* @unchecked need not be a pointer at all. */
static bool isert_text_is_at(const char *unchecked, const char *text)
{
	char found[32];

	return !copy_from_kernel_nofault(found, unchecked, strlen(text) + 1) &&
	       !strncmp(found, text, sizeof(found));
}

/**
 * isert_lio_check_assumptions() - check what only a login's own objects can show
 * @conn: a login whose HeaderDigest has been set to None
 *
 * Return: NULL if isert_lio_key() is safe and completions will suit us; else what is amiss.
 */
const char *isert_lio_check_assumptions(struct isert_conn *conn)
{
	const struct target_core_fabric_ops *ops = conn->lio->tpg->tpg_se_tpg.se_tpg_tfo;
	struct iscsi_param_list *keys = conn->lio->param_list;
	const struct iscsi_param *known = iscsi_find_param_from_key("HeaderDigest", keys);
	int key;

	if (!known || !isert_text_is_at(known->name, "HeaderDigest") ||
	    !isert_text_is_at(known->value, "None"))
		return "struct iscsi_param has changed";
	for (key = 0; key < ISERT_LIO_KEYS; key++)
		if (!iscsi_find_param_from_key(isert_key_names[key], keys))
			return "a login key has gone";
	/* The core goes by the iSCSI layer's operations for that, not by the command's. */
	if (ops && fabric_completes_directly(ops))
		return "it may complete commands in interrupts";
	return NULL;
}

bool isert_lio_is_discovery(const struct isert_conn *conn)
{
	return conn->lio->sess->sess_ops->SessionType;
}

bool isert_lio_group_is_enabled(const struct isert_conn *conn)
{
	return READ_ONCE(conn->lio->tpg->tpg_state) == TPG_STATE_ACTIVE;
}

/* Then its removal is waiting for this login. */
bool isert_lio_portal_is_removed(const struct isert_conn *conn)
{
	return conn->lio->tpg_np && !READ_ONCE(conn->lio_login->np->enabled);
}

/* By the ACL, or else by the portal group, which for discovery is LIO's own. */
bool isert_lio_must_authenticate(const struct isert_conn *conn)
{
	struct se_node_acl *acl = isert_lio_se_sess(conn)->se_node_acl;
	s32 own = NA_AUTHENTICATION_INHERITED;

	if (acl && !acl->dynamic_node_acl)
		own = READ_ONCE(to_iscsi_nacl(acl)->node_attrib.authentication);
	return own == NA_AUTHENTICATION_INHERITED ? conn->lio->tpg->tpg_attrib.authentication : own;
}

bool isert_lio_has_authenticated(const struct isert_conn *conn)
{
	return conn->lio->conn_login->auth_complete &&
	       !strcmp(isert_lio_key(conn, ISERT_KEY_AUTH_METHOD), "CHAP");
}

const char *isert_lio_key(const struct isert_conn *conn, enum isert_lio_key key)
{
	return iscsi_find_param_from_key(isert_key_names[key], conn->lio->param_list)->value;
}

/* Takes "Key=value". On an error LIO has refused the login. */
int isert_lio_set_key(struct isert_conn *conn, const char *fmt, ...)
{
	va_list args;
	struct va_format text = { fmt, &args };
	int err;

	va_start(args, fmt);
	err = iscsi_change_param_sprintf(conn->lio, "%pV", &text);
	va_end(args);
	return err ? -ENOMEM : 0;
}

static const char *isert_lio_read_normal(struct iscsit_session *sess, struct isert_params *params)
{
	struct iscsi_sess_ops *ops = sess->sess_ops;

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

/* Fills in what LIO has negotiated. Returns NULL, or why the login must be refused. */
const char *isert_lio_read_outcome(struct isert_conn *conn, struct isert_params *params)
{
	struct iscsi_conn_ops *ops = conn->lio->conn_ops;

	/* LIO leaves it at 0 when the initiator relies on the default. */
	if (ops->MaxRecvDataSegmentLength < ISERT_MIN_SEGMENT_LEN)
		ops->MaxRecvDataSegmentLength = ISERT_LOGIN_TEXT_LEN;

	params->send_segment_len = ops->MaxRecvDataSegmentLength;
	params->discovery = isert_lio_is_discovery(conn);
	return params->discovery ? NULL : isert_lio_read_normal(conn->lio->sess, params);
}

/*
 * LIO lets one login at a time into a portal group, by a semaphore that it holds from the
 * first request to the last. We give that up while the peer has the word, and take it back
 * before LIO goes on, or releases it.
 */
void isert_lio_yield_turn(struct isert_conn *conn)
{
	conn->lio_login->yielded = &conn->lio->tpg->np_login_sem;
	up(conn->lio_login->yielded);
}

void isert_lio_take_turn(struct isert_conn *conn)
{
	if (conn->lio_login->yielded)
		down(conn->lio_login->yielded);
	conn->lio_login->yielded = NULL;
}

/* Has LIO ask for the next request. Its timer uses this queue too, so it cannot run twice. */
void isert_lio_run_login(struct isert_conn *conn)
{
	schedule_delayed_work(&conn->lio->login_work, 0);
}

/* LIO is about to free its connection. This may run inside its login work. */
void isert_lio_detach(struct isert_conn *conn)
{
	if (conn->lio_login->np)
		cancel_delayed_work(&conn->lio->login_work);
	conn->lio = NULL;
}
