/* User data with which a stock image downloads and installs an artifact at its first boot. */
#pragma once

#include "artifact/artifact.h"
#include "installer/plan.h"

/* `kind` is "cloud-init" or "ignition". The artifact is a verified file. */
int bootstrap_user_data(struct arena *arena, const struct artifact *artifact, const char *url,
                        const char *kind, bool holds_kernel, const char **ret);
