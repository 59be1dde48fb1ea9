#include "solver/base/sysfile.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

Text sysfile_read(const char *folder, const char *name) {
    Text text = {0};
    char path[PATH_MAX], block[4096];
    int file = snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return text;
    for (ssize_t length; (length = read(file, block, sizeof block)) > 0;)
        text_append(&text, block, (size_t)length);
    close(file);
    return text;
}

double sysfile_number(const char *folder, const char *name, const char *key, double otherwise) {
    Text text = sysfile_read(folder, name);
    char *rest = text.data, *line, *end;
    size_t length = strlen(key);
    double number = -1;
    while ((line = strsep(&rest, "\n")) && strncmp(line, key, length) != 0) {
    }
    if (line) {
        number = strtod(line + length, &end);
        number = end == line + length ? -1 : number;
    }
    text_free(&text);
    return number >= 0 ? number : otherwise;
}
