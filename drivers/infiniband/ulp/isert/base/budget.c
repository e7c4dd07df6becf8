// SPDX-License-Identifier: GPL-2.0
/*
 * The host's one limit on the memory that peers can make us hold.
 *
 * Connections reserve theirs, or do without. Commands' data is charged to a purse as pages
 * come from the allocator, so a command that finds cached ones never gets here. One that
 * cannot be charged files a claim, and is granted all that it needs at once.
 *
 * Nobody may take more than a fraction of what is left. So some always is, whichever disks
 * have stalled and whichever peers have stopped reading. Process context only.
 */
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>

#include "base/budget.h"
#include "base/conn.h"

/* Those fractions. They do not apply to a backstore's or a session's only command. */
#define ISERT_ACCOUNT_SHARE	4
#define ISERT_PURSE_SHARE	8

static unsigned int max_memory_mib;

/* Innermost of all the module's locks. */
static DEFINE_SPINLOCK(isert_budget_lock);
static LIST_HEAD(isert_accounts);
static LIST_HEAD(isert_pressed_accounts);	/* in turn */
static struct isert_budget_figures isert_budget;

bool isert_budget_pressed __read_mostly;
bool isert_budget_tight __read_mostly;

static u64 isert_budget_limit(void)
{
	return (u64)READ_ONCE(max_memory_mib) * SZ_1M ?: (u64)totalram_pages() * PAGE_SIZE / 2;
}

static u64 isert_budget_left(void)
{
	u64 limit = isert_budget_limit();

	lockdep_assert_held(&isert_budget_lock);
	return limit - min(limit, isert_budget.used);
}

static void isert_budget_take(size_t bytes)
{
	isert_budget.used += bytes;
	isert_budget.peak = max(isert_budget.peak, isert_budget.used);
}

static void isert_purse_take(struct isert_purse *purse, u32 bytes)
{
	isert_budget_take(bytes);
	purse->account->bytes += bytes;
	purse->bytes += bytes;
}

static bool isert_account_has_room(const struct isert_account *account, u32 bytes)
{
	u64 left = isert_budget_left();

	if (account->bytes)
		return !isert_budget_tight && account->bytes + bytes <= left / ISERT_ACCOUNT_SHARE;
	/* However low the limit, the host can do one command at a time. */
	return bytes <= left - left / ISERT_ACCOUNT_SHARE ||
	       isert_budget.used == isert_budget.reserved;
}

static bool isert_purse_has_room(const struct isert_purse *purse, u32 bytes)
{
	return !purse->bytes || purse->bytes + bytes <= isert_budget_left() / ISERT_PURSE_SHARE;
}

static void isert_account_squeeze(struct isert_account *account)
{
	struct isert_purse *purse;

	list_for_each_entry(purse, &account->purses, node)
		if (purse->bytes)
			queue_work(isert_io_wq, purse->work);
}

static void isert_claim_unlist(struct isert_purse *purse, struct isert_claim *claim)
{
	struct isert_account *account = purse->account;

	isert_budget.waiting--;
	list_del(&claim->node);
	if (!list_empty(&purse->claims))
		return;
	list_del(&purse->waiter_node);
	if (!list_empty(&account->waiters))
		return;
	list_del(&account->pressed_node);
	WRITE_ONCE(account->pressed, false);
	if (list_empty(&isert_pressed_accounts))
		WRITE_ONCE(isert_budget_pressed, false);
}

static void isert_claim_grant(struct isert_purse *purse, struct isert_claim *claim)
{
	list_move_tail(&purse->waiter_node, &purse->account->waiters);
	isert_claim_unlist(purse, claim);
	isert_purse_take(purse, claim->bytes);
	/* Pairs with isert_claim_state(). */
	smp_store_release(&claim->state, ISERT_CLAIM_GRANTED);
	queue_work(isert_io_wq, purse->work);
}

/* Grants one claim. A session that has had its share is passed over; any other keeps its turn. */
static bool isert_account_feed(struct isert_account *account)
{
	struct isert_purse *purse;

	list_for_each_entry(purse, &account->waiters, waiter_node) {
		struct isert_claim *claim;

		claim = list_first_entry(&purse->claims, struct isert_claim, node);
		if (!isert_purse_has_room(purse, claim->bytes))
			continue;
		if (!isert_account_has_room(account, claim->bytes))
			return false;
		isert_claim_grant(purse, claim);
		return true;
	}
	return false;
}

/* Backstores that hold nothing go first. While one of those must wait, no other gets more. */
static void isert_budget_feed(void)
{
	struct isert_account *account, *next;
	bool tight = false, fed;

	list_for_each_entry_safe(account, next, &isert_pressed_accounts, pressed_node)
		if (!account->bytes && !isert_account_feed(account))
			tight = true;

	if (tight != isert_budget_tight) {
		WRITE_ONCE(isert_budget_tight, tight);
		list_for_each_entry(account, &isert_accounts, node)
			if (tight)
				isert_account_squeeze(account);
	}

	do {
		fed = false;
		list_for_each_entry_safe(account, next, &isert_pressed_accounts, pressed_node)
			fed |= isert_account_feed(account);
	} while (fed);

	if (!list_empty(&isert_pressed_accounts))
		list_rotate_left(&isert_pressed_accounts);
}

static void isert_purse_give_back(struct isert_purse *purse, size_t bytes)
{
	purse->bytes -= bytes;
	purse->account->bytes -= bytes;
	isert_budget.used -= bytes;
	isert_budget_feed();
}

/* Never waits. */
bool isert_reserve(struct isert_reservation *reservation, size_t bytes, enum isert_rank rank)
{
	bool fits;

	spin_lock(&isert_budget_lock);
	fits = bytes <= isert_budget_left() &&
	       isert_budget.reserved + bytes <= isert_budget_limit() / 8 * rank;
	if (fits) {
		isert_budget_take(bytes);
		isert_budget.reserved += bytes;
		reservation->bytes += bytes;
	}
	spin_unlock(&isert_budget_lock);
	return fits;
}

void isert_unreserve(struct isert_reservation *reservation, size_t bytes)
{
	spin_lock(&isert_budget_lock);
	reservation->bytes -= bytes;
	isert_budget.reserved -= bytes;
	isert_budget.used -= bytes;
	isert_budget_feed();
	spin_unlock(&isert_budget_lock);
}

/* @account starts zeroed. */
void isert_account_open(struct isert_account *account)
{
	INIT_LIST_HEAD(&account->purses);
	INIT_LIST_HEAD(&account->waiters);
	spin_lock(&isert_budget_lock);
	list_add(&account->node, &isert_accounts);
	spin_unlock(&isert_budget_lock);
}

/* It has no purse left. */
void isert_account_close(struct isert_account *account)
{
	spin_lock(&isert_budget_lock);
	list_del(&account->node);
	spin_unlock(&isert_budget_lock);
}

/* @purse starts zeroed. @work may be queued on isert_io_wq until it is closed. */
void isert_purse_open(struct isert_purse *purse, struct isert_account *account,
		      struct work_struct *work)
{
	purse->account = account;
	purse->work = work;
	INIT_LIST_HEAD(&purse->claims);
	spin_lock(&isert_budget_lock);
	list_add(&purse->node, &account->purses);
	spin_unlock(&isert_budget_lock);
}

void isert_purse_close(struct isert_purse *purse)
{
	spin_lock(&isert_budget_lock);
	WARN_ON_ONCE(purse->bytes || !list_empty(&purse->claims));
	list_del(&purse->node);
	spin_unlock(&isert_budget_lock);
}

/* From what @claim has been granted, if that will do. Returns false if the command must wait. */
bool isert_purse_charge(struct isert_purse *purse, struct isert_claim *claim, u32 bytes)
{
	bool fits;

	if (isert_claim_state(claim) == ISERT_CLAIM_GRANTED && claim->bytes >= bytes) {
		claim->bytes -= bytes;
		return true;
	}

	spin_lock(&isert_budget_lock);
	fits = !purse->account->pressed && !isert_budget_tight &&
	       isert_purse_has_room(purse, bytes) && isert_account_has_room(purse->account, bytes);
	if (fits)
		isert_purse_take(purse, bytes);
	spin_unlock(&isert_budget_lock);
	return fits;
}

void isert_purse_refund(struct isert_purse *purse, size_t bytes)
{
	spin_lock(&isert_budget_lock);
	isert_purse_give_back(purse, bytes);
	spin_unlock(&isert_budget_lock);
}

/* For a command that holds nothing. The grant, now or later, runs @purse->work. */
void isert_claim_file(struct isert_purse *purse, struct isert_claim *claim, u32 bytes)
{
	struct isert_account *account = purse->account;

	spin_lock(&isert_budget_lock);
	isert_budget.waiting++;
	isert_budget.waits++;
	claim->bytes = bytes;
	WRITE_ONCE(claim->state, ISERT_CLAIM_WAITING);
	if (list_empty(&purse->claims))
		list_add_tail(&purse->waiter_node, &account->waiters);
	list_add_tail(&claim->node, &purse->claims);

	if (!account->pressed) {
		WRITE_ONCE(account->pressed, true);
		WRITE_ONCE(isert_budget_pressed, true);
		list_add_tail(&account->pressed_node, &isert_pressed_accounts);
		isert_account_squeeze(account);
	}
	isert_budget_feed();
	spin_unlock(&isert_budget_lock);
}

/*
 * Grants a claim out of turn, because commands that have memory may be waiting for this
 * one. A backstore has one such at a time, and the host one beyond its limit.
 */
void isert_claim_urge(struct isert_purse *purse, struct isert_claim *claim)
{
	spin_lock(&isert_budget_lock);
	if (claim->state == ISERT_CLAIM_WAITING && !purse->account->urged &&
	    (isert_budget_left() || isert_budget.used - isert_budget.reserved ==
				    purse->account->bytes)) {
		purse->account->urged = true;
		claim->urged = true;
		isert_claim_grant(purse, claim);
	}
	spin_unlock(&isert_budget_lock);
}

/* Withdraws a claim, or gives back what is left of its grant. */
void isert_claim_close(struct isert_purse *purse, struct isert_claim *claim)
{
	spin_lock(&isert_budget_lock);
	if (claim->urged)
		purse->account->urged = false;
	if (claim->state == ISERT_CLAIM_WAITING)
		isert_claim_unlist(purse, claim);
	isert_purse_give_back(purse, claim->state == ISERT_CLAIM_GRANTED ? claim->bytes : 0);
	claim->urged = false;
	WRITE_ONCE(claim->state, ISERT_CLAIM_NONE);
	spin_unlock(&isert_budget_lock);
}

struct isert_budget_figures isert_budget_read(void)
{
	struct isert_budget_figures figures;

	spin_lock(&isert_budget_lock);
	figures = isert_budget;
	spin_unlock(&isert_budget_lock);
	figures.limit = isert_budget_limit();
	return figures;
}

static int isert_budget_set_limit(const char *value, const struct kernel_param *param)
{
	int err;

	spin_lock(&isert_budget_lock);
	err = param_set_uint(value, param);
	isert_budget_feed();
	spin_unlock(&isert_budget_lock);
	return err;
}

module_param_call(max_memory_mib, isert_budget_set_limit, param_get_uint, &max_memory_mib, 0644);
MODULE_PARM_DESC(max_memory_mib, "Memory for all connections and commands (default 0: half of RAM)");
