/* The MIG instances that the settings ask for. */
#pragma once

#include "node/findings.h"

/*
 * If the instances are not as asked, turns MIG on and marks them as due. That can take a reset, so
 * it goes before the daemons.
 */
int mig_prepare(const struct node *node);

/* Makes the instances that are due. It goes after the daemons, once the fabric is ready. */
int mig_make(const struct node *node);

void mig_read(struct reading *reading, bool may_ask);
