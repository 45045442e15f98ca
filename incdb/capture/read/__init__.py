"""Reading baskets from the source: the queries, and the lock under which they hold up no one."""
