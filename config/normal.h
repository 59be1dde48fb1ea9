/* Unicode can spell one name in several ways, such as é as one character or as e and an accent. netCDF finds a name
 * only in the normal form NFC, so names are put in that form as they come in. */
#ifndef BELLMAN_NORMAL_H
#define BELLMAN_NORMAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int32_t code[1024];
} NormalBuffer;

/* The NFC of `*length` bytes, with its own length put in their place. It is `text` itself if that is ASCII, is not
 * UTF-8 or is too long for a name; otherwise it lies in `buffer`. */
const char *normal_name(const char *text, size_t *length, NormalBuffer *buffer);
/* Whether `length` bytes of text spell a name that is in NFC. */
bool same_name(const char *name, const char *text, size_t length);
/* Replaces an allocated string of any length with its NFC. False if memory runs out. */
bool normalise(char **string);

#endif
