/*
 * A deb's outer archive, in the one form that nvbuild writes: debian-binary, control.tar.zst and
 * data.tar.zst. It is read by comparing with that form, since dpkg acts on members and spellings
 * that libarchive passes over.
 */
#pragma once

#include "crypto/digest.h"

bool deb_detect(int fd);

int deb_write(int control_fd, int data_fd, int fd, const char *name);

/* Gives the hash of the control archive, decompressed, and copies the data archive. */
int deb_read(int fd, const char *name, struct hash *ret_control, int data_fd);
