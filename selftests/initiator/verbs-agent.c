// SPDX-License-Identifier: GPL-2.0
/*
 * The guest half of the scripted initiator. It knows verbs and nothing of
 * iSER: agent.py writes requests to its input, one a line, and reads answers
 * and events from its output. The second word of each line names a connection.
 *
 * An answer is "ok ID [VALUE...]"; only the requests that yield values have one.
 * The events are
 *	requested ID
 *	connected ID PORT PRIVATE_DATA
 *	message ID INVALIDATED_KEY BYTES
 *	closed ID CAUSE
 * Bytes are in hex, and "-" stands for none. A request that cannot be carried
 * out is a fault of the script: it prints "fatal ..." and ends the program.
 */
#include <errno.h>
#include <netdb.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>
#include <rdma/rdma_cma.h>

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))
#define MAX_CONNS	1024
#define MAX_LINE	(4 << 20)
#define RESOLVE_MS	10000
#define SEND_SPACE	(32 << 10)
#define PATTERN_STEP	0x9e3779b97f4a7c15ULL
/* rxe hands a process the kernel's flag, which is another bit than that of libibverbs. */
#define WITH_INV	(IBV_WC_WITH_INV | 0x4)

/* Registered memory. It lives until its connection is destroyed. */
struct region {
	struct region *next;
	struct ibv_mr *mr;
	struct ibv_mw *window;
};

struct receive {
	struct ibv_sge sge;
	bool repost;
};

struct deferred_send {
	struct deferred_send *next;
	struct ibv_sge sge;
};

struct conn {
	unsigned int number;
	struct rdma_cm_id *id;
	struct rdma_conn_param param;
	char private_data[56];
	unsigned int queue_size;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct region *regions;
	struct ibv_sge send_space;
	struct deferred_send *deferred;
	bool closed;
};

static struct conn conns[MAX_CONNS];
static struct rdma_event_channel *cm_channel;
static int epoll_fd;
static char *rest_of_line;

static void require(bool ok, const char *what)
{
	if (ok)
		return;
	printf("fatal %s: %s\n", what, strerror(errno));
	exit(1);
}

/* For the verbs that return their error number instead of setting errno. */
static void require_zero(int error, const char *what)
{
	errno = error;
	require(!error, what);
}

static char *word(void)
{
	char *text = strsep(&rest_of_line, " ");

	require(text, "missing argument");
	return text;
}

static __u64 number(void)
{
	return strtoull(word(), NULL, 0);
}

/* An address in the registered memory of @conn. */
static void *address(struct conn *conn)
{
	uintptr_t at = number();

	for (struct region *region = conn->regions; region; region = region->next)
		if (at - (uintptr_t)region->mr->addr < region->mr->length)
			return (void *)at;
	require_zero(EFAULT, "address");
	return NULL;
}

static int nibble(char digit)
{
	return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static size_t unhex(char *bytes, const char *hex)
{
	size_t length = strlen(hex) / 2;

	for (size_t i = 0; i < length; i++)
		bytes[i] = nibble(hex[2 * i]) << 4 | nibble(hex[2 * i + 1]);
	return length;
}

static void end_line_with_hex(const unsigned char *bytes, size_t length)
{
	if (!length)
		putchar('-');
	for (size_t i = 0; i < length; i++) {
		putchar_unlocked("0123456789abcdef"[bytes[i] >> 4]);
		putchar_unlocked("0123456789abcdef"[bytes[i] & 15]);
	}
	putchar('\n');
}

static void watch(int fd, void *owner)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = owner };

	require(!epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
}

static struct ibv_mr *add_region(struct conn *conn, size_t length, int access)
{
	struct region *region = calloc(1, sizeof(*region));
	void *memory = calloc(1, length);

	require(region && memory, "calloc");
	region->mr = ibv_reg_mr(conn->pd, memory, length, IBV_ACCESS_LOCAL_WRITE | access);
	require(region->mr, "ibv_reg_mr");
	region->next = conn->regions;
	conn->regions = region;
	return region->mr;
}

static void report_closed(struct conn *conn, const char *cause)
{
	if (!conn->closed)
		printf("closed %u %s\n", conn->number, cause);
	conn->closed = true;
}

/*
 * siw refuses posts from the moment its socket closes, before any event says so.
 * For a send, its library turns the kernel's refusal into -1.
 */
static void check_post(int error, const char *what)
{
	if (error != ENOTCONN && error != -1)
		require_zero(error, what);
}

static void post_receive(struct conn *conn, struct receive *receive)
{
	struct ibv_recv_wr *bad, wr = {
		.wr_id = (uintptr_t)receive,
		.sg_list = &receive->sge,
		.num_sge = 1,
	};

	if (!conn->closed)
		check_post(ibv_post_recv(conn->id->qp, &wr, &bad), "ibv_post_recv");
}

static void post_send(struct conn *conn, struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad;

	if (!conn->closed)
		check_post(ibv_post_send(conn->id->qp, wr, &bad), "ibv_post_send");
}

static void send_message(struct conn *conn, struct ibv_sge sge)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND, .sg_list = &sge, .num_sge = !!sge.length };

	post_send(conn, &wr);
}

static struct ibv_sge take_deferred(struct conn *conn)
{
	struct deferred_send first = *conn->deferred;

	free(conn->deferred);
	conn->deferred = first.next;
	return first.sge;
}

static void report_message(struct conn *conn, const struct ibv_wc *wc)
{
	struct receive *receive = (void *)(uintptr_t)wc->wr_id;

	if (conn->deferred)
		send_message(conn, take_deferred(conn));
	printf("message %u %u ", conn->number, wc->wc_flags & WITH_INV ? wc->invalidated_rkey : 0);
	end_line_with_hex((void *)(uintptr_t)receive->sge.addr, wc->byte_len);
	if (receive->repost)
		post_receive(conn, receive);
}

static void reap(struct conn *conn)
{
	struct ibv_wc wc;

	while (conn->cq && ibv_poll_cq(conn->cq, 1, &wc) == 1) {
		if (wc.status == IBV_WC_SUCCESS && wc.wr_id)
			report_message(conn, &wc);
		else if (wc.status != IBV_WC_SUCCESS && wc.status != IBV_WC_WR_FLUSH_ERR)
			report_closed(conn, ibv_wc_status_str(wc.status));
	}
}

static void handle_cq_event(struct conn *conn)
{
	struct ibv_cq *cq;
	void *context;

	require(!ibv_get_cq_event(conn->channel, &cq, &context), "ibv_get_cq_event");
	ibv_ack_cq_events(cq, 1);
	require_zero(ibv_req_notify_cq(cq, 0), "ibv_req_notify_cq");
	reap(conn);
}

/*
 * siw's library takes a queue that starts at page 144 of the device's mappings
 * for an error. A first, unused queue of 256 pages keeps all others past that.
 */
static void skip_first_mappings(struct ibv_context *device)
{
	static struct ibv_context *done;

	if (device != done && device->device->transport_type == IBV_TRANSPORT_IWARP)
		require(ibv_create_cq(device, 32768, NULL, NULL, 0), "ibv_create_cq");
	done = device;
}

static void create_queues(struct conn *conn)
{
	struct ibv_context *device = conn->id->verbs;
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
		.cap.max_send_wr = conn->queue_size,
		.cap.max_recv_wr = conn->queue_size,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
	};

	skip_first_mappings(device);
	conn->pd = ibv_alloc_pd(device);
	require(conn->pd, "ibv_alloc_pd");
	conn->channel = ibv_create_comp_channel(device);
	require(conn->channel, "ibv_create_comp_channel");
	conn->cq = ibv_create_cq(device, 2 * conn->queue_size, NULL, conn->channel, 0);
	require(conn->cq, "ibv_create_cq");
	require_zero(ibv_req_notify_cq(conn->cq, 0), "ibv_req_notify_cq");
	watch(conn->channel->fd, conn);
	attr.send_cq = conn->cq;
	attr.recv_cq = conn->cq;
	require(!rdma_create_qp(conn->id, conn->pd, &attr), "rdma_create_qp");
}

static void handle_cm_event(void)
{
	struct rdma_cm_event *event;
	struct conn *conn;

	require(!rdma_get_cm_event(cm_channel, &event), "rdma_get_cm_event");
	conn = event->id->context;
	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		require(!rdma_resolve_route(conn->id, RESOLVE_MS), "rdma_resolve_route");
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		create_queues(conn);
		if (rdma_connect(conn->id, &conn->param))
			report_closed(conn, strerror(errno));
		else
			printf("requested %u\n", conn->number);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		printf("connected %u %u ", conn->number, be16toh(rdma_get_src_port(conn->id)));
		end_line_with_hex(event->param.conn.private_data,
				  event->param.conn.private_data_len);
		break;
	default:
		reap(conn);
		report_closed(conn, rdma_event_str(event->event));
		/* InfiniBand's CM waits for this reply to its disconnect request. */
		if (event->event == RDMA_CM_EVENT_DISCONNECTED)
			rdma_disconnect(conn->id);
	}
	rdma_ack_cm_event(event);
}

/* connect ID HOST PORT OWN_PORT QUEUE_SIZE READ_DEPTH INITIATOR_DEPTH RNR_RETRY PRIVATE_DATA */
static void do_connect(struct conn *conn)
{
	struct addrinfo *peer, *own, hints = { .ai_flags = AI_NUMERICHOST | AI_PASSIVE };
	const char *host = word(), *port = word();

	require(!getaddrinfo(host, port, &hints, &peer), "getaddrinfo");
	hints.ai_family = peer->ai_family;
	require(!getaddrinfo(NULL, word(), &hints, &own), "getaddrinfo");
	*conn = (struct conn){ .number = conn - conns, .queue_size = number() };
	conn->param.responder_resources = number();
	conn->param.initiator_depth = number();
	conn->param.rnr_retry_count = number();
	conn->param.private_data_len = unhex(conn->private_data, word());
	conn->param.private_data = conn->private_data;
	conn->param.retry_count = 7;
	require(!rdma_create_id(cm_channel, &conn->id, conn, RDMA_PS_TCP), "rdma_create_id");
	if (rdma_resolve_addr(conn->id, own->ai_addr, peer->ai_addr, RESOLVE_MS))
		report_closed(conn, strerror(errno));
	freeaddrinfo(peer);
	freeaddrinfo(own);
}

/* receive ID COUNT SIZE REPOST */
static void do_receive(struct conn *conn)
{
	size_t count = number(), size = number();
	bool repost = number();
	struct ibv_mr *mr = add_region(conn, count * (sizeof(struct receive) + size), 0);
	struct receive *receives = mr->addr;

	for (size_t i = 0; i < count; i++) {
		receives[i].sge.addr = (uintptr_t)(receives + count) + i * size;
		receives[i].sge.length = size;
		receives[i].sge.lkey = mr->lkey;
		receives[i].repost = repost;
		post_receive(conn, &receives[i]);
	}
}

/* Send space is never reused, so no completion needs tracking. */
static struct ibv_sge stage_message(struct conn *conn, const char *hex)
{
	struct ibv_sge sge, *space = &conn->send_space;
	size_t length = strlen(hex) / 2;

	if (space->length < length) {
		struct ibv_mr *mr = add_region(conn, length + SEND_SPACE, 0);

		*space = (struct ibv_sge){ (uintptr_t)mr->addr, mr->length, mr->lkey };
	}
	sge = *space;
	sge.length = unhex((void *)(uintptr_t)sge.addr, hex);
	space->addr += length;
	space->length -= length;
	return sge;
}

/* send ID BYTES */
static void do_send(struct conn *conn)
{
	send_message(conn, stage_message(conn, word()));
}

/* defer ID BYTES: each message that arrives releases one of these at once, in order */
static void do_defer(struct conn *conn)
{
	struct deferred_send **last = &conn->deferred;

	while (*last)
		last = &(*last)->next;
	*last = calloc(1, sizeof(**last));
	require(*last, "calloc");
	(*last)->sge = stage_message(conn, word());
}

/* register ID LENGTH ACCESS -> ADDRESS KEY */
static void do_register(struct conn *conn)
{
	size_t length = number();
	struct ibv_mr *mr = add_region(conn, length, number());

	printf("ok %u %p %u\n", conn->number, mr->addr, mr->rkey);
}

/* window ID LENGTH ACCESS -> ADDRESS KEY, a key that the peer may invalidate */
static void do_window(struct conn *conn)
{
	struct ibv_mr *mr = add_region(conn, number(), IBV_ACCESS_MW_BIND);
	struct ibv_mw *window = ibv_alloc_mw(conn->pd, IBV_MW_TYPE_2);
	struct ibv_send_wr wr = {
		.opcode = IBV_WR_BIND_MW,
		.bind_mw.mw = window,
		.bind_mw.bind_info = { mr, (uintptr_t)mr->addr, mr->length, number() },
	};

	require(window, "ibv_alloc_mw");
	conn->regions->window = window;
	wr.bind_mw.rkey = ibv_inc_rkey(window->rkey);
	post_send(conn, &wr);
	printf("ok %u %p %u\n", conn->number, mr->addr, wr.bind_mw.rkey);
}

/* store ID ADDRESS BYTES */
static void do_store(struct conn *conn)
{
	char *memory = address(conn);

	unhex(memory, word());
}

/* load ID ADDRESS LENGTH -> BYTES */
static void do_load(struct conn *conn)
{
	unsigned char *memory = address(conn);

	printf("ok %u ", conn->number);
	end_line_with_hex(memory, number());
}

/* fill ID ADDRESS WORDS FIRST_WORD */
static void do_fill(struct conn *conn)
{
	__u64 *memory = address(conn), words = number(), value = number();

	for (size_t i = 0; i < words; i++, value += PATTERN_STEP)
		memory[i] = htole64(value);
}

/* compare ID ADDRESS WORDS FIRST_WORD -> how many leading words are as fill leaves them */
static void do_compare(struct conn *conn)
{
	__u64 *memory = address(conn), words = number(), value = number();
	size_t i;

	for (i = 0; i < words && memory[i] == htole64(value); i++)
		value += PATTERN_STEP;
	printf("ok %u %zu\n", conn->number, i);
}

/* halt ID: stop the queue pair, and tell the peer nothing */
static void do_halt(struct conn *conn)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	require_zero(ibv_modify_qp(conn->id->qp, &attr, IBV_QP_STATE), "ibv_modify_qp");
}

static void free_regions(struct conn *conn)
{
	while (conn->regions) {
		struct region *region = conn->regions;
		void *memory = region->mr->addr;

		conn->regions = region->next;
		if (region->window)
			require_zero(ibv_dealloc_mw(region->window), "ibv_dealloc_mw");
		require_zero(ibv_dereg_mr(region->mr), "ibv_dereg_mr");
		free(memory);
		free(region);
	}
}

/* destroy ID -> nothing; it may be in any state */
static void do_destroy(struct conn *conn)
{
	while (conn->deferred)
		take_deferred(conn);
	if (conn->pd) {
		/* This fails, harmlessly, unless the connection is up. */
		rdma_disconnect(conn->id);
		rdma_destroy_qp(conn->id);
		free_regions(conn);
		require_zero(ibv_destroy_cq(conn->cq), "ibv_destroy_cq");
		require_zero(ibv_destroy_comp_channel(conn->channel), "ibv_destroy_comp_channel");
		require_zero(ibv_dealloc_pd(conn->pd), "ibv_dealloc_pd");
	}
	require(!rdma_destroy_id(conn->id), "rdma_destroy_id");
	printf("ok %u\n", conn->number);
	*conn = (struct conn){};
}

static const struct request {
	const char *name;
	void (*run)(struct conn *conn);
} requests[] = {
	{ "connect", do_connect },
	{ "receive", do_receive },
	{ "send", do_send },
	{ "defer", do_defer },
	{ "register", do_register },
	{ "window", do_window },
	{ "store", do_store },
	{ "load", do_load },
	{ "fill", do_fill },
	{ "compare", do_compare },
	{ "halt", do_halt },
	{ "destroy", do_destroy },
};

static void run_request(char *line)
{
	const char *name;
	size_t index;

	rest_of_line = line;
	name = word();
	index = number();
	require(index < MAX_CONNS, "connection number");
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		if (!strcmp(name, requests[i].name)) {
			requests[i].run(&conns[index]);
			reap(&conns[index]);
			return;
		}
	}
	require(false, "unknown request");
}

/* Not stdio: it would hold back lines that epoll cannot see. */
static bool handle_input(void)
{
	static char input[MAX_LINE];
	static size_t filled;
	ssize_t length = read(STDIN_FILENO, input + filled, sizeof(input) - filled);
	char *line = input, *end;

	if (length <= 0)
		return false;
	filled += length;
	while ((end = memchr(line, '\n', input + filled - line))) {
		*end = '\0';
		run_request(line);
		line = end + 1;
	}
	filled -= line - input;
	memmove(input, line, filled);
	return true;
}

int main(void)
{
	struct epoll_event event;

	/* siw writes to its socket in the context of the process that posts. */
	signal(SIGPIPE, SIG_IGN);
	epoll_fd = epoll_create1(0);
	require(epoll_fd >= 0, "epoll_create1");
	cm_channel = rdma_create_event_channel();
	require(cm_channel, "rdma_create_event_channel");
	watch(STDIN_FILENO, NULL);
	watch(cm_channel->fd, cm_channel);

	/* One event at a time: a request may destroy the owner of the next. */
	while (epoll_wait(epoll_fd, &event, 1, -1) == 1) {
		if (event.data.ptr == cm_channel)
			handle_cm_event();
		else if (event.data.ptr)
			handle_cq_event(event.data.ptr);
		else if (!handle_input())
			return 0;
		fflush(stdout);
	}
	require(false, "epoll_wait");
	return 1;
}
