/* --refresh: what NVIDIA has published since the recipes were written. */
#pragma once

#include "distro/index.h"

/*
 * Adds NVIDIA's data-center releases and their branches to the catalog: from its index as it is
 * now, with `refresh`, or else as the last refresh left it in the cache, if there was one.
 */
int drivers_extend(const struct index_client *client, bool refresh, struct recipes *recipes);

/*
 * Sets `newest` of each component release that has a listing: from that as it is now, with
 * `refresh`, or else as the last refresh left it in the cache. One that cannot be read is a
 * warning.
 */
int listings_extend(const struct index_client *client, bool refresh, struct recipes *recipes);

/*
 * Adds the bulletins about the Linux driver to the catalog: as they are now, with `refresh`, or
 * else as the last refresh left them in the cache. If they cannot be read, that is a warning,
 * unless they are `required`.
 */
int bulletins_extend(const struct index_client *client, bool refresh, bool required,
                     struct recipes *recipes);
