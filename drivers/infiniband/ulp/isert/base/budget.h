/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_BUDGET_H
#define ISERT_BUDGET_H

#include <linux/gfp.h>
#include <linux/list.h>
#include <linux/workqueue.h>

/* For all that a peer can make us allocate. It fails where GFP_KERNEL would kill a process. */
#define ISERT_GFP	(GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* How far a reservation may fill the budget with reservations, in eighths. */
enum isert_rank {
	ISERT_RANK_AMPLE = 2,		/* receive buffers that could be shorter */
	ISERT_RANK_NEEDED = 6,
	ISERT_RANK_URGENT = 7,		/* for pings and aborts */
};

/* All fields here are under the budget's lock, unless they say otherwise. */

/* What a connection holds, apart from its commands' data. */
struct isert_reservation {
	size_t bytes;
};

/* The data of one backstore's commands. */
struct isert_account {
	size_t bytes;
	bool pressed;			/* it has waiters; also read without the lock */
	bool urged;			/* one of its claims has been granted out of turn */
	struct list_head purses;
	struct list_head waiters;	/* those purses that have claims waiting, in turn */
	struct list_head node;
	struct list_head pressed_node;
};

/* One session's part of an account. */
struct isert_purse {
	struct isert_account *account;
	size_t bytes;
	struct list_head claims;	/* waiting, oldest first */
	struct list_head node;
	struct list_head waiter_node;
	struct work_struct *work;	/* takes up grants, and gives back what is cached */
};

enum isert_claim_state {
	ISERT_CLAIM_NONE,
	ISERT_CLAIM_WAITING,
	ISERT_CLAIM_GRANTED,
};

/* One command's wait for all the memory that it needs. */
struct isert_claim {
	enum isert_claim_state state;
	bool urged;
	u32 bytes;			/* wanted; once granted, what is left to spend */
	struct list_head node;
};

struct isert_budget_figures {
	u64 limit;
	u64 used;
	u64 peak;
	u64 reserved;
	u64 waiting;
	u64 waits;
};

/* Some command is waiting. */
extern bool isert_budget_pressed;
/* Even a backstore that holds nothing is. */
extern bool isert_budget_tight;

/* Whether memory must go back to the budget rather than into a cache. */
static inline bool isert_purse_is_pressed(const struct isert_purse *purse)
{
	return READ_ONCE(purse->account->pressed) || READ_ONCE(isert_budget_tight);
}

static inline enum isert_claim_state isert_claim_state(const struct isert_claim *claim)
{
	/* Pairs with isert_claim_grant(). */
	return smp_load_acquire(&claim->state);
}

/* For the log. -ENOBUFS stands for a reservation that has failed. */
static inline const char *isert_shortage_text(int err)
{
	return err == -ENOBUFS ? "max_memory_mib leaves no room" :
				 "the host's memory is short or fragmented";
}

bool isert_reserve(struct isert_reservation *reservation, size_t bytes, enum isert_rank rank);
void isert_unreserve(struct isert_reservation *reservation, size_t bytes);

void isert_account_open(struct isert_account *account);
void isert_account_close(struct isert_account *account);
void isert_purse_open(struct isert_purse *purse, struct isert_account *account,
		      struct work_struct *work);
void isert_purse_close(struct isert_purse *purse);
bool isert_purse_charge(struct isert_purse *purse, struct isert_claim *claim, u32 bytes);
void isert_purse_refund(struct isert_purse *purse, size_t bytes);

void isert_claim_file(struct isert_purse *purse, struct isert_claim *claim, u32 bytes);
void isert_claim_urge(struct isert_purse *purse, struct isert_claim *claim);
void isert_claim_close(struct isert_purse *purse, struct isert_claim *claim);

struct isert_budget_figures isert_budget_read(void);

#endif /* ISERT_BUDGET_H */
