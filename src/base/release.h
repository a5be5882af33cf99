#pragma once

#define NVBUILD_VERSION "0.1.0"
