/* What a node tells the fleet's tools of a reading: labels, metrics, and that it wants a reboot. */
#pragma once

#include "node/health/health.h"

/* All three. Only a failure to write kubelet's labels is one. */
int report_publish_all(const struct reading *reading);

int labels_publish(const struct reading *reading);

/* In Prometheus's text format. The reading may be one of a node that could not be opened. */
const char *metrics_render(const struct reading *reading);

/* Writes them where the setting says, and takes them from where they were before. */
int metrics_publish(const struct reading *reading);

/* Asks for a reboot while an update waits, unless it has already outlasted one. */
int reboot_publish(const struct reading *reading);

/* The same, after a command has changed the store. It only warns. */
void reboot_publish_change(const struct host *host);
