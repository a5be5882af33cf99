# nvbuild appends this to the driver's Kbuild.

# Otherwise make works these flags out anew for each probe, with three calls of the compiler.
NV_CONFTEST_CFLAGS := $(NV_CONFTEST_CFLAGS)
