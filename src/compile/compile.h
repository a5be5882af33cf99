/* The compile stage: the driver's source becomes stripped, unsigned modules for one kernel. */
#pragma once

#include "compile/job.h"
#include "patch/patch.h"

/* Checks that the runfile has the source of each flavor that the lock asks for. */
int compile_check_driver(const struct lock *lock, int driver_fd);

/* Compiles each flavor. Adds the modules to the payload, and what was derived to the record. */
int compile_modules(const struct compile_job *job, struct kernel_record *record,
                    struct payload *payload);
