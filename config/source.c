#include "config/source.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK = 1 << 14 };

static Status too_large(const char *name, Log *log) {
    return FAIL(log, BAD_INPUT, "%s: larger than the limit of %s", name, word_bytes(LARGEST_FILE).s);
}

static Status unreadable(const char *path, Log *log) {
    int error = errno;
    Status status = error == ENOMEM || error == EIO || error == EMFILE || error == ENFILE ? MACHINE_FAULT : BAD_INPUT;
    return FAIL(log, status, "%s: cannot read it: %s", path, strerror(error));
}

static Status read_all(int file, const char *path, Text *bytes, Log *log) {
    struct stat about;
    if (fstat(file, &about))
        return unreadable(path, log);
    if (S_ISREG(about.st_mode) && about.st_size > LARGEST_FILE)
        return too_large(path, log);
    char chunk[CHUNK];
    for (ssize_t length; !bytes->failed && (length = read(file, chunk, sizeof chunk));) {
        if (length < 0)
            return errno == EINTR ? FAIL(log, CANCELLED, "%s: interrupted", path) : unreadable(path, log);
        if (bytes->length + (size_t)length > LARGEST_FILE) /* a pipe has no size to ask for */
            return too_large(path, log);
        text_append(bytes, chunk, (size_t)length);
    }
    return OK;
}

static Status from_utf16(const char *bytes, size_t length, const char *name, Text *text, Log *log) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return FAIL(log, MACHINE_FAULT, "%s: cannot convert from UTF-16: %s", name, strerror(errno));
    char chunk[CHUNK], *in = (char *)bytes;
    bool valid = true;
    while (length && valid) {
        char *out = chunk;
        size_t room = sizeof chunk;
        valid = iconv(converter, &in, &length, &out, &room) != (size_t)-1 || errno == E2BIG;
        text_append(text, chunk, sizeof chunk - room);
    }
    iconv_close(converter);
    return valid ? OK : FAIL(log, BAD_INPUT, "%s: starts as UTF-16 but is damaged; save it again as UTF-8", name);
}

/* UTF-8 stays where it is, since a copy of a large file would double the memory needed. */
static Status decode(Text *text, const char *name, Log *log) {
    if (text->failed)
        return OUT_OF_MEMORY(log);
    const char *bytes = text_string(text);
    if (!strncmp(bytes, "\xff\xfe", 2) || !strncmp(bytes, "\xfe\xff", 2)) {
        Text wide = *text;
        *text = (Text){0};
        Status status = from_utf16(bytes, wide.length, name, text, log);
        text_free(&wide);
        TRY(text->failed ? OUT_OF_MEMORY(log) : status);
    } else if (text->length >= 3 && !memcmp(bytes, "\xef\xbb\xbf", 3)) {
        text->length -= 3;
        memmove(text->data, bytes + 3, text->length + 1);
    }
    if (strlen(text_string(text)) != text->length)
        return FAIL(log, BAD_INPUT, "%s: not a text file (it holds NUL bytes); save it as plain text in UTF-8", name);
    return OK;
}

Status source_read(const char *path, Text *text, Log *log) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return unreadable(path, log);
    Status status = read_all(file, path, text, log);
    close(file);
    return status == OK ? decode(text, path, log) : status;
}

Status source_decode(const char *bytes, size_t length, const char *name, Text *text, Log *log) {
    if (length > LARGEST_FILE)
        return too_large(name, log);
    if (length)
        text_append(text, bytes, length);
    return decode(text, name, log);
}

long long source_line(const char *text, const char *at) {
    long long line = 1;
    for (; text < at; text++)
        line += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return line;
}
