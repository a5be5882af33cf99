/* The MIG instances that the settings ask for. */
#pragma once

#include "node/health/health.h"

/*
 * Marks the instances as due, unless they can be seen to be as asked. It opens the GPUs before
 * nvidia-persistenced only for Ampere's mode, which that daemon would keep from taking effect.
 */
int mig_prepare(const struct node *node);

/* Makes the instances that are due. It goes after the daemons, once the fabric is ready. */
int mig_make(const struct node *node);

void mig_read(struct reading *reading, bool may_ask);
