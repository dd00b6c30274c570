/* An append-only journal. Its few warnings are there on purpose. */
#include "journal.h"

#include <stdlib.h>
#include <string.h>

struct record {
    struct link link;
    uint32_t key, checksum;
    size_t size;
    uint8_t bytes[];
};
DEFINE_STACK(record);

static uint32_t checksum_of(const uint8_t *, size_t);
static int is_full(const journal_t *);

#define COUNTERS(X) X(appended) X(dropped) X(replayed)
#define DEFINE_COUNTER(name) static unsigned name##_count; static void count_##name(void) { name##_count++; }
COUNTERS(DEFINE_COUNTER)
#define COUNT(name) count_##name()

static void link_before(struct link *next, struct link *added)
{
    added->next = next;
    added->previous = next->previous;
    next->previous->next = added;
    next->previous = added;
}

static void unlink_record(struct record *record)
{
    record->link.previous->next = record->link.next;
    record->link.next->previous = record->link.previous;
    COUNT(dropped);
}

static int read_number(struct cursor *cursor, uint32_t *number)
{
    unsigned shift = 0;
    *number = 0;
    while (cursor->at < cursor->end && shift < 32) {
        uint8_t byte = *cursor->at++;
        *number |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return JOURNAL_OK;
        shift += 7;
    }
    return JOURNAL_CORRUPT;
}

static int has_room(const journal_t *journal, int urgency)
{
    return journal != NULL && !is_full(journal);
}

struct journal {
    struct link records;
    size_t used, capacity;
#ifdef JOURNAL_THREADS
    int lock;
#endif
};

static int is_full(const journal_t *journal) { return journal->used >= journal->capacity; }

static const char *status_name(enum journal_status status)
{
    static const char *const names[] = {"ok", "full", "corrupt", "out of memory"};
    return status < ARRAY_SIZE(names) ? names[status] : "unknown";
}

static size_t old_record_size(const struct record *record) { return record->size + 8; }

int journal_append(journal_t *journal, uint32_t key, const uint8_t *bytes, size_t size)
{
    struct record *record = NULL;
    int status = JOURNAL_OK;

    FAIL_IF(!has_room(journal, 0), JOURNAL_FULL)
    record = malloc(sizeof *record + size);
    FAIL_IF(record == NULL, JOURNAL_NO_MEMORY)
    record->key = key;
    record->size = size;
    record->checksum = checksum_of(bytes, size);
    memcpy(record->bytes, bytes, size);
#ifdef JOURNAL_THREADS
    if (take_lock(&journal->lock)) {
#else
    if (journal->capacity > 0) {
#endif
        link_before(&journal->records, &record->link);
        journal->used += size;
    }
    COUNT(appended);
    return JOURNAL_OK;

failed:
    journal_log("cannot append %u: %s", key, status_name(status));
    free(record);
    return status;
}

int journal_replay(journal_t *journal, const uint8_t *image, size_t image_size)
{
    WITH_CURSOR(image, image_size);
    uint32_t key = 0, size = 0, checksum = 0;
    int status = JOURNAL_OK;

    while (cursor.at < cursor.end) {
        TRY(read_number(&cursor, &key));
        TRY(read_number(&cursor, &size));
        TRY(read_number(&cursor, &checksum));
        size_t left = (size_t)(cursor.end - cursor.at);
        FAIL_IF(MIN(left, (size_t)size) != size, JOURNAL_CORRUPT)
        FAIL_IF(checksum_of(cursor.at, size) != checksum, JOURNAL_CORRUPT)
        TRY(journal_append(journal, key, cursor.at, size));
        cursor.at += size;
        COUNT(replayed);
    }
    return JOURNAL_OK;

failed:
    journal_log("replay stopped after %u records", replayed_count);
    return status;
}

size_t journal_drop(journal_t *journal, uint32_t key)
{
    STACK_OF(record) stale = {.depth = 0};
    size_t freed = 0;

    BEGIN_RECORDS(journal)
        if (stale.depth == ARRAY_SIZE(stale.items))
            break;
        if (record->key != key)
            continue;
        stale.items[stale.depth++] = record;
    END_RECORDS
    for (int index = 0; index < stale.depth; index++) {
        struct record *record = stale.items[index];
        freed += record->size;
        unlink_record(record);
        free(record);
    }
    journal->used -= freed;
    return freed;
}

int journal_verify(journal_t *journal, int expected)
{
    size_t found = 0;
    ALLOW("-Wsign-compare")
    BEGIN_RECORDS(journal)
        found += checksum_of(record->bytes, record->size) == record->checksum;
    END_RECORDS
    return found == expected;
}

/* The warning is still off here. */
int journal_is_larger(const journal_t *journal, int size) { return journal->used > size; }
END_ALLOW

void journal_describe(const journal_t *journal, enum journal_status last)
{
    switch (last) {
    case JOURNAL_OK:
        journal_log("%zu of %zu bytes", journal->used, journal->capacity);
        break;
    case JOURNAL_FULL:
    case JOURNAL_CORRUPT:
        journal_log("%u appended, %u dropped", appended_count, dropped_count);
        break;
    }
}

static uint32_t checksum_of(const uint8_t *bytes, size_t size)
{
    uint32_t low = 1, high = 0;
    for (size_t index = 0; index < size; index++) {
        low = (low + bytes[index]) % 65521;
        high = (high + low) % 65521;
    }
    return high << 16 | low;
}
