/* SPDX-License-Identifier: GPL-2.0 */
/* "conn" is the connection's name in sysfs; with "itt" it follows one command. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM isert

#if !defined(_TRACE_ISERT_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TRACE_ISERT_H

#include <linux/tracepoint.h>
#include <scsi/iscsi_proto.h>
#include <target/target_core_base.h>

TRACE_DEFINE_ENUM(ISERT_CONNECTING);
TRACE_DEFINE_ENUM(ISERT_CONNECTED);
TRACE_DEFINE_ENUM(ISERT_LOGIN);
TRACE_DEFINE_ENUM(ISERT_FULL_FEATURE);
TRACE_DEFINE_ENUM(ISERT_CLOSING);
TRACE_DEFINE_ENUM(ISERT_CLOSED);

TRACE_EVENT(isert_conn_state,
	TP_PROTO(u32 conn, int state),
	TP_ARGS(conn, state),
	TP_STRUCT__entry(
		__field(u32, conn)
		__field(int, state)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->state = state;
	),
	TP_printk("conn=%u state=%s", __entry->conn,
		  __print_symbolic(__entry->state,
				   { ISERT_CONNECTING, "connecting" },
				   { ISERT_CONNECTED, "connected" },
				   { ISERT_LOGIN, "login" },
				   { ISERT_FULL_FEATURE, "full-feature" },
				   { ISERT_CLOSING, "closing" },
				   { ISERT_CLOSED, "closed" }))
);

DECLARE_EVENT_CLASS(isert_pdu,
	TP_PROTO(u32 conn, const struct iscsi_hdr *bhs),
	TP_ARGS(conn, bhs),
	TP_STRUCT__entry(
		__field(u32, conn)
		__field(u32, itt)
		__field(u32, sn)
		__field(u32, data_len)
		__field(u8, opcode)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->itt = (__force u32)bhs->itt;
		__entry->sn = be32_to_cpu(bhs->statsn);
		__entry->data_len = ntoh24(bhs->dlength);
		__entry->opcode = bhs->opcode & ISCSI_OPCODE_MASK;
	),
	TP_printk("conn=%u itt=%#x opcode=%#04x sn=%u data_len=%u", __entry->conn, __entry->itt,
		  __entry->opcode, __entry->sn, __entry->data_len)
);

DEFINE_EVENT(isert_pdu, isert_pdu_receive,
	TP_PROTO(u32 conn, const struct iscsi_hdr *bhs),
	TP_ARGS(conn, bhs)
);

DEFINE_EVENT(isert_pdu, isert_pdu_send,
	TP_PROTO(u32 conn, const struct iscsi_hdr *bhs),
	TP_ARGS(conn, bhs)
);

DECLARE_EVENT_CLASS(isert_task,
	TP_PROTO(u32 conn, const struct se_cmd *se_cmd, u32 len),
	TP_ARGS(conn, se_cmd, len),
	TP_STRUCT__entry(
		__field(u32, conn)
		__field(u32, itt)
		__field(u32, len)
		__field(u8, scsi_opcode)
		__field(u64, lun)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->itt = se_cmd->tag;
		__entry->len = len;
		__entry->scsi_opcode = se_cmd->t_task_cdb[0];
		__entry->lun = se_cmd->orig_fe_lun;
	),
	TP_printk("conn=%u itt=%#x len=%u lun=%llu scsi_opcode=%#04x", __entry->conn, __entry->itt,
		  __entry->len, __entry->lun, __entry->scsi_opcode)
);

#define DEFINE_ISERT_TASK_EVENT(name)					\
DEFINE_EVENT(isert_task, isert_task_##name,				\
	TP_PROTO(u32 conn, const struct se_cmd *se_cmd, u32 len),	\
	TP_ARGS(conn, se_cmd, len))

DEFINE_ISERT_TASK_EVENT(fetch);
DEFINE_ISERT_TASK_EVENT(execute);
DEFINE_ISERT_TASK_EVENT(respond);
DEFINE_ISERT_TASK_EVENT(abort);

/* For any request, so it has no LUN. "len" is always 0. */
TRACE_EVENT(isert_task_free,
	TP_PROTO(u32 conn, itt_t itt),
	TP_ARGS(conn, itt),
	TP_STRUCT__entry(
		__field(u32, conn)
		__field(u32, itt)
		__field(u32, len)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->itt = (__force u32)itt;
		__entry->len = 0;
	),
	TP_printk("conn=%u itt=%#x len=%u", __entry->conn, __entry->itt, __entry->len)
);

#endif /* _TRACE_ISERT_H */

#include <trace/define_trace.h>
