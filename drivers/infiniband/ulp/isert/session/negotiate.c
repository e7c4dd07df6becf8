// SPDX-License-Identifier: GPL-2.0
/*
 * Steers LIO's negotiation towards values that this connection can serve, and
 * checks the outcome: LIO adopts any answer to a key that it has proposed.
 */
#include "session/negotiate.h"
#include "task/task.h"
#include "verbs/qp.h"

/* LIO has checked the administrator's values in this same way. */
static u32 isert_key_number(const struct isert_conn *conn, enum isert_lio_key key)
{
	u32 value;

	return kstrtou32(isert_lio_key(conn, key), 0, &value) ? ISERT_LOGIN_TEXT_LEN : value;
}

static u32 isert_segment_len(const struct isert_conn *conn)
{
	return min(conn->keys.segment_len ?: ISERT_LOGIN_TEXT_LEN,
		   conn->negotiation->max_segment_len);
}

/* For a login that LIO is about to accept. The demand may be newer than its first request. */
bool isert_negotiate_is_authentic(const struct isert_conn *conn)
{
	return !isert_lio_must_authenticate(conn) || isert_lio_has_authenticated(conn);
}

/* What LIO proposes to an initiator that does not offer a length. */
static int isert_negotiate_propose_segment(struct isert_conn *conn)
{
	return isert_lio_set_key(conn, "TargetRecvDataSegmentLength=%u",
				 min_t(u32, conn->negotiation->max_segment_len,
				       ISERT_LOGIN_TEXT_LEN));
}

/* Once the portal group is known. On an error LIO has refused the login. */
int isert_negotiate_fix_keys(struct isert_conn *conn)
{
	static const char *const served[] = {
		"HeaderDigest=None", "DataDigest=None", "ErrorRecoveryLevel=0",
		"MaxConnections=1", "DataPDUInOrder=Yes", "DataSequenceInOrder=Yes",
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(served); i++)
		if (isert_lio_set_key(conn, "%s", served[i]))
			return -ENOMEM;
	/*
	 * LIO counts a login as authenticated once AuthMethod is None and any CHAP key comes. It
	 * takes None off its offer only where the portal group itself demands authentication.
	 */
	return isert_lio_must_authenticate(conn) ? isert_lio_set_key(conn, "AuthMethod=CHAP") : 0;
}

/* Once the keys can be read. On an error LIO has refused the login. */
int isert_negotiate_start(struct isert_conn *conn)
{
	if (isert_lio_is_discovery(conn))
		conn->negotiation->max_segment_len = ISERT_LOGIN_TEXT_LEN;
	else
		conn->negotiation->max_segment_len =
			min(isert_key_number(conn, ISERT_KEY_MAX_SEGMENT),
			    isert_qp_max_segment_len(conn->verbs));
	return isert_negotiate_propose_segment(conn);
}

/* The most unsolicited data that the keys so far allow; 0 if there is to be no Data-Out. */
static u32 isert_first_burst(struct isert_conn *conn, u32 segment_len)
{
	if (isert_lio_is_discovery(conn) ||
	    strcmp(isert_lio_key(conn, ISERT_KEY_INITIAL_R2T), "No"))
		return 0;
	/* That is given up before queue depth is. */
	return min(isert_key_number(conn, ISERT_KEY_FIRST_BURST),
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
	u32 burst = min_not_zero(isert_key_number(conn, ISERT_KEY_FIRST_BURST),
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
	struct se_node_acl *acl = isert_lio_se_sess(conn)->se_node_acl;
	u32 depth = isert_lio_is_discovery(conn) ? 1 : READ_ONCE(acl->queue_depth), burst;
	int err;

	conn->negotiation->depth = isert_window(conn->verbs->sizes.rq, depth, 1);
	if (!isert_reserve(&conn->reservation, isert_tasks_cost(conn->negotiation->depth),
			   ISERT_RANK_NEEDED))
		return -ENOBUFS;

	/* Without unsolicited data, both meanings of a Write STag's address are the same. */
	if (isert_keys_address_in_doubt(&conn->keys) &&
	    (isert_lio_set_key(conn, "ImmediateData=No") ||
	     isert_lio_set_key(conn, "InitialR2T=Yes")))
		return -ENOMEM;

	isert_negotiate_cap_segment(conn);
	err = isert_negotiate_fit(conn, &burst);
	if (err)
		return err;
	if (burst ? isert_lio_set_key(conn, "FirstBurstLength=%u", burst) :
		    isert_lio_set_key(conn, "InitialR2T=Yes"))
		return -ENOMEM;
	return isert_negotiate_propose_segment(conn);
}

/* For each request, after its keys are in conn->keys and before LIO reads them. */
int isert_negotiate_request(struct isert_conn *conn)
{
	/* LIO answers an initiator's MaxRecvDataSegmentLength with this. */
	return isert_lio_set_key(conn, "MaxXmitDataSegmentLength=%u", isert_segment_len(conn));
}

/* Fills conn->params, all but the window. Returns NULL, or why the login must be refused. */
const char *isert_negotiate_finish(struct isert_conn *conn)
{
	struct isert_params *params = &conn->params;
	const char *fault = isert_lio_read_outcome(conn, params);

	params->recv_segment_len = isert_segment_len(conn);
	if (params->discovery) {
		/* Initiators receive such a session in their login buffer. */
		params->send_segment_len = min_t(u32, params->send_segment_len,
						 ISERT_LOGIN_TEXT_LEN);
		params->initial_r2t = true;
		params->queue_depth = 1;
	}
	return fault;
}
