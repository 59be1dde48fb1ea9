# What every folder relies on. A library that only one folder uses is found there.
include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ features.h HAVE_GLIBC)
if(NOT HAVE_GLIBC)
  unset(HAVE_GLIBC CACHE)
  message(FATAL_ERROR "The build needs Linux with glibc, which this compiler does not use. See docs/installation.md.")
endif()

find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(XXHASH_INCLUDE_DIR)
  file(STRINGS ${XXHASH_INCLUDE_DIR}/xxhash.h xxhash_version REGEX "^#define XXH_VERSION_(MAJOR|MINOR) ")
  string(REGEX MATCHALL "[0-9]+" xxhash_version "${xxhash_version}")
  list(JOIN xxhash_version . xxhash_version)
endif()
if(NOT XXHASH_INCLUDE_DIR OR xxhash_version VERSION_LESS 0.8)
  unset(XXHASH_INCLUDE_DIR CACHE) # so that a newer one is sought next time
  message(FATAL_ERROR
    "xxHash 0.8 or later was not found. Install libxxhash-dev (Debian, Ubuntu), or see docs/installation.md.")
endif()
target_include_directories(bellman_core SYSTEM PUBLIC ${XXHASH_INCLUDE_DIR})
