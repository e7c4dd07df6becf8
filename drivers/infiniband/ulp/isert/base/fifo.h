/* SPDX-License-Identifier: GPL-2.0 */
/* A lock-free queue, with any number of producers and one consumer. */
#ifndef ISERT_FIFO_H
#define ISERT_FIFO_H

#include <linux/llist.h>

struct isert_fifo {
	struct llist_head in;	/* newest first */
	struct llist_node *out;	/* oldest first; the consumer's own */
};

/* Returns false if the consumer has already been told of an entry that it has not seen. */
static inline bool isert_fifo_push(struct isert_fifo *fifo, struct llist_node *node)
{
	return llist_add(node, &fifo->in);
}

/* The rest is for the consumer. */
static inline struct llist_node *isert_fifo_pop(struct isert_fifo *fifo)
{
	struct llist_node *node = fifo->out;

	if (!node) {
		if (llist_empty(&fifo->in))
			return NULL;
		node = llist_del_all(&fifo->in);
		if (node->next)
			node = llist_reverse_order(node);
	}
	fifo->out = node->next;
	return node;
}

static inline bool isert_fifo_is_empty(const struct isert_fifo *fifo)
{
	return !fifo->out && llist_empty(&fifo->in);
}

static inline void isert_fifo_put_back(struct isert_fifo *fifo, struct llist_node *node)
{
	node->next = fifo->out;
	fifo->out = node;
}

#endif /* ISERT_FIFO_H */
