#include "output/seal.h"

#include "output/transfer.h"
#include "solver/expr/lattice.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Small, since a block that two writes share has to be read back. */
enum { BLOCK = 1 << 14, BLOCKS_A_READ = 4 };

/* Version 0 of HDF5's superblock. It ends in a scratch pad that HDF5 ignores in our files, and clears when it opens one
 * for writing. A checksum there is therefore gone once the file is edited. Numbers are little-endian. */
typedef struct {
    char signature[8];
    uint8_t version, sizes_and_addresses[31];
    uint64_t end;
    uint8_t root[24];
    uint32_t scratch_use, reserved;
    uint64_t mark, checksum;
} Superblock;

_Static_assert(sizeof(Superblock) == 96, "this is laid out as in the file");

static const char MARK[] = "bellman1";

/* The algorithm is part of the format, so this is not hash_bytes, which may change. */
static uint64_t sum_block(const char *bytes, int64_t length, int64_t block) {
    return XXH3_64bits_withSeed(bytes, (size_t)length, (uint64_t)block);
}

/* Adds the sums of the blocks from byte `start` to `end`. */
static bool add_from_file(int file, int64_t start, int64_t end, uint64_t *total) {
    char bytes[BLOCKS_A_READ * BLOCK];
    for (int64_t at = start; at < end; at += sizeof bytes) {
        int64_t length = least(sizeof bytes, end - at);
        if (!transfer(file, bytes, (size_t)length, at, false))
            return false;
        if (!at)
            memset(bytes + offsetof(Superblock, checksum), 0, sizeof(uint64_t));
        for (int64_t done = 0; done < length; done += BLOCK)
            *total += sum_block(bytes + done, least(BLOCK, length - done), (at + done) / BLOCK);
    }
    return true;
}

static bool fail(Seal *seal) {
    seal->error = seal->error ? seal->error : errno;
    return false;
}

static bool make_room(Seal *seal, int64_t length) {
    int64_t blocks = tasks_for(length, BLOCK);
    if (blocks <= seal->blocks)
        return true;
    uint64_t *sum = realloc(seal->sum, (size_t)(seal->blocks + blocks) * sizeof *sum);
    if (!sum)
        return false;
    memset(sum + seal->blocks, 0, (size_t)blocks * sizeof *sum);
    seal->sum = sum;
    seal->blocks += blocks;
    return true;
}

/* Whole blocks are summed here, while they are in the cache, so that little has to be read back. */
bool seal_write(Seal *seal, const void *bytes, size_t length, int64_t at) {
    int64_t end = at + (int64_t)length;
    if (seal->error || !make_room(seal, end) || !transfer(seal->file, (void *)bytes, length, at, true))
        return fail(seal);
    for (int64_t block = at / BLOCK; block * BLOCK < end; block++) {
        bool whole = block * BLOCK >= at && (block + 1) * BLOCK <= end;
        seal->sum[block] = whole ? sum_block((const char *)bytes + (block * BLOCK - at), BLOCK, block) : 0;
    }
    return true;
}

bool seal_finish(Seal *seal) {
    Superblock head;
    if (seal->error || !transfer(seal->file, &head, sizeof head, 0, false))
        return fail(seal);
    if (head.version || head.scratch_use) {
        errno = ENOTSUP;
        return fail(seal);
    }
    int64_t length = (int64_t)le64toh(head.end);
    memcpy(&head.mark, MARK, sizeof head.mark);
    if (ftruncate(seal->file, length) || !make_room(seal, length) || !seal_write(seal, &head, sizeof head, 0))
        return fail(seal);
    uint64_t total = 0;
    for (int64_t at = 0; at < length; at += BLOCK)
        if (seal->sum[at / BLOCK] && at + BLOCK <= length)
            total += seal->sum[at / BLOCK];
        else if (!add_from_file(seal->file, at, least(at + BLOCK, length), &total))
            return fail(seal);
    head.checksum = htole64(total);
    return seal_write(seal, &head, sizeof head, 0);
}

bool seal_close(Seal *seal) {
    free(seal->sum);
    return close(seal->file) ? fail(seal) : !seal->error;
}

/* The mark may be what was damaged, so anything will do in a pad that HDF5 would have left empty. */
bool seal_is_present(int file) {
    Superblock head;
    if (!transfer(file, &head, sizeof head, 0, false))
        return false;
    bool spare = !memcmp(head.signature, HDF5_SIGNATURE, sizeof head.signature) && !head.version && !head.scratch_use;
    return !memcmp(&head.mark, MARK, sizeof head.mark) || (spare && (head.mark || head.checksum));
}

bool seal_is_intact(int file) {
    Superblock head;
    struct stat about;
    uint64_t total = 0;
    if (fstat(file, &about) || !transfer(file, &head, sizeof head, 0, false))
        return false;
    bool whole = le64toh(head.end) == (uint64_t)about.st_size;
    if (whole && !add_from_file(file, 0, about.st_size, &total))
        return false;
    errno = 0;
    return whole && total == le64toh(head.checksum);
}
