// SPDX-License-Identifier: GPL-2.0
/* The module as a transport of LIO's iSCSI layer: turns its calls into ones on our objects. */
#include "lio/core.h"
#include "lio/transport.h"

#define ISERT_TRANSPORT_CALLBACKS	19

static_assert(sizeof(struct iscsit_transport) - offsetofend(struct iscsit_transport, t_node) ==
	      ISERT_TRANSPORT_CALLBACKS * sizeof(void (*)(void)),
	      "this kernel's LIO has transport callbacks that isert-ng does not know");

static const struct isert_transport_ops *isert_ops __ro_after_init;

static int isert_setup_np(struct iscsi_np *np, struct sockaddr_storage *address)
{
	struct isert_portal *portal = isert_ops->open_portal(address);

	if (IS_ERR(portal))
		return PTR_ERR(portal);
	np->np_sockaddr = *address;
	np->np_context = portal;
	return 0;
}

static void isert_free_np(struct iscsi_np *np)
{
	isert_ops->close_portal(np->np_context);
}

static int isert_accept_np(struct iscsi_np *np, struct iscsit_conn *lio)
{
	struct isert_conn *conn = isert_ops->accept(np->np_context);

	if (!conn)
		return -EINTR;
	conn->lio = lio;
	lio->context = conn;
	lio->login_family = conn->peer.ss_family;
	lio->login_sockaddr = conn->peer;
	lio->local_sockaddr = conn->local;
	/* The keepalive is ours. Else a change of nopin_timeout would start LIO's as well. */
	lio->nopin_timer_flags = ISCSI_TF_RUNNING;
	return 0;
}

static int isert_get_login_rx(struct iscsit_conn *lio, struct iscsi_login *login)
{
	return isert_ops->receive_login(lio->context);
}

static int isert_validate_params(struct iscsit_conn *lio)
{
	return isert_ops->start_login(lio->context);
}

static int isert_put_login_tx(struct iscsit_conn *lio, struct iscsi_login *login, u32 padded_len)
{
	return isert_ops->send_login(lio->context);
}

/* Inserting and stripping stay with LIO, which does both in software. */
static enum target_prot_op isert_get_sup_prot_ops(struct iscsit_conn *lio)
{
	return lio->tpg->tpg_attrib.t10_pi ? TARGET_PROT_DIN_PASS | TARGET_PROT_DOUT_PASS :
					     TARGET_PROT_NORMAL;
}

static void isert_get_rx_pdu(struct iscsit_conn *lio)
{
	isert_ops->serve(lio->context);
}

static void isert_wait_conn(struct iscsit_conn *lio)
{
	isert_ops->wait(lio->context);
}

/*
 * A session ends with its connection, yet LIO starts Time2Retain if a new login is
 * replacing it. That timer would do nothing, but can deadlock on the portal group's
 * locks. LIO does not start it for a session that is being continued.
 */
static void isert_free_conn(struct iscsit_conn *lio)
{
	if (lio->conn_state == TARG_CONN_STATE_CLEANUP_WAIT)
		atomic_set(&lio->sess->session_continuation, 1);
	isert_ops->release(lio->context);
}

/*
 * The iSCSI layer never sees a command of ours (see fabric.c), so it has no cause to call
 * the rest. One that makes a command of its own costs the connection, and nothing more.
 * LIO frees that command as the connection ends.
 */
static int isert_refuse_command(struct iscsit_conn *lio, struct iscsit_cmd *cmd)
{
	isert_conn_fail(lio->context, ISERT_CAUSE_PROTOCOL,
			"isert-ng does not understand this kernel's LIO: it has a PDU to send");
	return -EOPNOTSUPP;
}

static int isert_refuse_queue(struct iscsit_conn *lio, struct iscsit_cmd *cmd, int state)
{
	return isert_refuse_command(lio, cmd);
}

static int isert_refuse_dataout(struct iscsit_conn *lio, struct iscsit_cmd *cmd, bool recovery)
{
	return isert_refuse_command(lio, cmd);
}

static int isert_refuse_pdu(struct iscsit_conn *lio, struct iscsit_cmd *cmd,
			    struct iscsi_datain_req *request, const void *data, u32 len)
{
	return isert_refuse_command(lio, cmd);
}

static void isert_refuse_r2t(struct iscsit_conn *lio, struct iscsit_cmd *cmd, struct iscsi_r2t *r2t)
{
	isert_refuse_command(lio, cmd);
}

static void isert_ignore_command(struct iscsit_conn *lio, struct iscsit_cmd *cmd)
{
}

static struct iscsit_transport isert_transport = {
	.name			= "isert-ng",
	.transport_type		= ISCSI_INFINIBAND,
	.rdma_shutdown		= true,
	.owner			= THIS_MODULE,
	.iscsit_setup_np	= isert_setup_np,
	.iscsit_accept_np	= isert_accept_np,
	.iscsit_free_np		= isert_free_np,
	.iscsit_get_login_rx	= isert_get_login_rx,
	.iscsit_put_login_tx	= isert_put_login_tx,
	.iscsit_validate_params	= isert_validate_params,
	.iscsit_get_sup_prot_ops = isert_get_sup_prot_ops,
	.iscsit_get_rx_pdu	= isert_get_rx_pdu,
	.iscsit_wait_conn	= isert_wait_conn,
	.iscsit_free_conn	= isert_free_conn,

	.iscsit_immediate_queue	= isert_refuse_queue,
	.iscsit_response_queue	= isert_refuse_queue,
	.iscsit_queue_data_in	= isert_refuse_command,
	.iscsit_queue_status	= isert_refuse_command,
	.iscsit_get_dataout	= isert_refuse_dataout,
	.iscsit_xmit_pdu	= isert_refuse_pdu,
	.iscsit_get_r2t_ttt	= isert_refuse_r2t,
	.iscsit_aborted_task	= isert_ignore_command,
	.iscsit_unmap_cmd	= isert_ignore_command,
};

void __init isert_transport_register(const struct isert_transport_ops *ops)
{
	isert_ops = ops;
	iscsit_register_transport(&isert_transport);
}

void isert_transport_unregister(void)
{
	iscsit_unregister_transport(&isert_transport);
}
