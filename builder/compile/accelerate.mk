# nvbuild appends this to the driver's Kbuild.

# Otherwise make works these flags out anew for each probe, with three calls of the compiler.
NV_CONFTEST_CFLAGS := $(NV_CONFTEST_CFLAGS)

# The rest only changes the order in which make starts files; the order of linking stays.
nvbuild_known = $(addprefix $(obj)/,$(filter $(1),$(NV_OBJECTS_DEPEND_ON_CONFTEST)))

# make comes to nv.o first. These go before it: the longest file, and one for each precompiled
# header, so that the headers are made side by side and nothing waits for them later.
$(call nvbuild_known,nvidia/nv.o): | $(call nvbuild_known,nvidia-uvm/uvm_va_block.o nvidia/os-interface.o)
