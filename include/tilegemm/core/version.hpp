// The library's version. docs/stability.md says what each release keeps.
#pragma once

#define TILEGEMM_VERSION_MAJOR 0
#define TILEGEMM_VERSION_MINOR 3
#define TILEGEMM_VERSION_PATCH 0

// 1.2.3 is 10203.
#define TILEGEMM_VERSION (TILEGEMM_VERSION_MAJOR * 10000 + TILEGEMM_VERSION_MINOR * 100 + TILEGEMM_VERSION_PATCH)
