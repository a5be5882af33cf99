#pragma once

#define NVBUILD_VERSION "0.3.0"
