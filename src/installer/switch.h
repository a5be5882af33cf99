/* Making one of the store's drivers the one that the usual paths lead to. */
#pragma once

#include "installer/store.h"

/*
 * Makes the links that this driver adds, turns CURRENT_LINK, and removes the links that only the
 * one before needed. With the current driver, it mends the links. With NULL, it removes them all.
 * The module index, the linker cache and the last saving of the record are left to the caller.
 */
int store_switch(struct sysroot *root, struct store *store, struct stored_driver *driver);

/* Takes these off the list; if one is in use, another takes over. Their files stay. */
int store_withdraw(struct sysroot *root, struct store *store, const struct stored_drivers *leaving);
