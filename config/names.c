#include "config/names.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct NameSlot {
    const char *name;
    int value;
} Slot;

/* The slot that holds this name, or the empty one where it belongs. */
static Slot *find_slot(const Names *names, const char *text, size_t length) {
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a, which can fold case as it goes */
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((unsigned char)text[i] | (names->any_case ? 0x20U : 0))) * 0x100000001b3;
    for (uint64_t at = hash ^ hash >> 29;; at++) {
        Slot *slot = &names->slot[at & (names->capacity - 1)];
        if (!slot->name ||
            (!(names->any_case ? strncasecmp : strncmp)(slot->name, text, length) && !slot->name[length]))
            return slot;
    }
}

static bool grow(Names *names) {
    Names larger = *names;
    larger.capacity = names->capacity ? 2 * names->capacity : 64;
    larger.slot = calloc(larger.capacity, sizeof *larger.slot);
    if (!larger.slot)
        return false;
    for (size_t i = 0; i < names->capacity; i++)
        if (names->slot[i].name)
            *find_slot(&larger, names->slot[i].name, strlen(names->slot[i].name)) = names->slot[i];
    free(names->slot);
    *names = larger;
    return true;
}

void names_put(Names *names, const char *name, int value) {
    if (2 * names->count >= names->capacity && !grow(names)) {
        names->failed = true;
        return;
    }
    Slot *slot = find_slot(names, name, strlen(name));
    names->count += !slot->name;
    *slot = (Slot){name, value};
}

int names_find(const Names *names, const char *text, size_t length) {
    const Slot *slot = names->capacity ? find_slot(names, text, length) : NULL;
    return slot && slot->name ? slot->value : NO_NAME;
}

void names_free(Names *names) {
    free(names->slot);
    *names = (Names){0};
}
