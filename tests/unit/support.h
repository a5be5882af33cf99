/* What the unit tests share: an arena and an empty scratch directory for each test. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* The name is base/error.h's here. */
#undef fail

#include "base/tree.h"

extern struct arena *const arena;
extern const char *scratch;
extern int scratch_fd;

int support_setup(void **state);
int support_teardown(void **state);

#define TEST(name) static void name(void **state __attribute__((unused)))
#define UNIT(name) cmocka_unit_test_setup_teardown(name, support_setup, support_teardown)

#define assert_ok(call) assert_outcome(call, STATUS_OK, "", __FILE__, __LINE__)
#define assert_fails(call, status, part) assert_outcome(call, status, part, __FILE__, __LINE__)
void assert_outcome(int result, enum status status, const char *part, const char *file, int line);

/* Makes a file, and its directories, below the scratch directory. */
void scratch_write(const char *path, const char *text);

/* The content of a file below the scratch directory; NULL if there is none. */
const char *scratch_read(const char *path);
