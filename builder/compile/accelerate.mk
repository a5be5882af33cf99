# nvbuild appends this to the driver's Kbuild.

# Otherwise make works these flags out anew for each probe, with three calls of the compiler.
NV_CONFTEST_CFLAGS := $(NV_CONFTEST_CFLAGS)

# This only changes the order in which make starts files; the order of linking stays. First come the
# longest file and one for each precompiled header, so that nothing waits for a header later.
nvbuild_first := nvidia-uvm/uvm_va_block.o nvidia/os-interface.o nvidia/libspdm_aead.o
.PHONY: nvbuild-first
nvbuild-first: $(addprefix $(obj)/,$(filter $(nvbuild_first),$(NV_OBJECTS_DEPEND_ON_CONFTEST)))
$(obj)/nvidia.o: | nvbuild-first
