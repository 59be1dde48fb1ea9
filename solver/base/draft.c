#include "solver/base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static Status cannot_write(const char *path, Log *log) {
    Status status = errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG ? BAD_INPUT : MACHINE_FAULT;
    return FAIL(log, status, "%s: cannot write: %s", path,
                errno == ENOENT ? "its folder does not exist" : strerror(errno));
}

Status draft_begin(Draft *draft, const char *path, Log *log) {
    struct stat old;
    bool exists = !stat(path, &old);
    if (exists && !S_ISREG(old.st_mode))
        return FAIL(log, BAD_INPUT, "%s: is %s; name a file to write", path,
                    S_ISDIR(old.st_mode) ? "a folder" : "not an ordinary file");
    if (!*path || strlen(path) >= PATH_MAX)
        return FAIL(log, BAD_INPUT, "the name of the file to write is %s", *path ? "too long" : "empty");
    if (!exists || !realpath(path, draft->path))
        snprintf(draft->path, sizeof draft->path, "%s", path);
    const char *slash = strrchr(draft->path, '/');
    int folder = slash ? (int)(slash + 1 - draft->path) : 0, file = -1;
    for (int attempt = 0; file < 0; attempt++) {
        snprintf(draft->temporary, sizeof draft->temporary, "%.*sbellman-%d-%d.tmp", folder, draft->path, (int)getpid(),
                 attempt);
        file = open(draft->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (file < 0 && errno != EEXIST)
            return cannot_write(path, log);
    }
    if (exists)
        fchmod(file, (old.st_mode & 0777) | S_IRUSR | S_IWUSR);
    close(file);
    return OK;
}

void draft_start_writeback(int file) {
    int before = errno;
    sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
    errno = before;
}

/* Otherwise a power cut may leave the new name on a file whose bytes never reached the disk. */
static bool sync_file(const char *path) {
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool synced = !fsync(file) || errno == EINVAL || errno == ENOSYS || errno == ENOTSUP; /* not all file systems can */
    return !close(file) && synced;
}

Status draft_end(Draft *draft, Status status, Log *log) {
    if (status == OK && (!sync_file(draft->temporary) || rename(draft->temporary, draft->path)))
        status = cannot_write(draft->path, log);
    if (status != OK)
        unlink(draft->temporary);
    return status;
}

Status draft_probe(const char *path, Log *log) {
    Draft draft;
    struct stat ignored;
    if (stat(path, &ignored) && errno == ENAMETOOLONG)
        return cannot_write(path, log);
    TRY(draft_begin(&draft, path, log));
    unlink(draft.temporary);
    return OK;
}

Status draft_write(const char *path, const void *bytes, size_t length, Log *log) {
    Draft draft;
    TRY(draft_begin(&draft, path, log));
    FILE *file = fopen(draft.temporary, "wbe");
    bool written = file && fwrite(bytes, 1, length, file) == length;
    written = file && !fclose(file) && written;
    return draft_end(&draft, written ? OK : cannot_write(path, log), log);
}

/* A file is known by its inode, or, if it does not exist yet, by its folder's and the name that this returns. */
static const char *identify(const char *path, struct stat *about) {
    char folder[PATH_MAX + 2];
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (!stat(path, about))
        return "";
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    if (!stat(folder, about))
        return name;
    *about = (struct stat){0};
    return path;
}

bool same_file(const char *a, const char *b) {
    struct stat first, second;
    return !strcmp(identify(a, &first), identify(b, &second)) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}
