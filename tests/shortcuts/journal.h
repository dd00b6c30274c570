#ifndef JOURNAL_H
#define JOURNAL_H

#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))
#define MIN(a, b) ({ __typeof__(a) a_ = (a); __typeof__(b) b_ = (b); a_ < b_ ? a_ : b_; })
#define PRAGMA(words) _Pragma(#words)
#define ALLOW(warning) PRAGMA(GCC diagnostic push) PRAGMA(GCC diagnostic ignored warning)
#define END_ALLOW PRAGMA(GCC diagnostic pop)

/* These use the caller's `status` and `failed`. */
#define TRY(call) do { if ((status = (call)) != JOURNAL_OK) goto failed; } while (0)
#define FAIL_IF(condition, why) if (condition) { status = (why); goto failed; }

#define STACK_OF(type) struct type##_stack
#define DEFINE_STACK(type) STACK_OF(type) { struct type *items[16]; size_t depth; }
#define WITH_CURSOR(bytes, size) struct cursor cursor = {(bytes), (bytes) + (size)}
#define BEGIN_RECORDS(journal) \
    for (struct link *link = (journal)->records.next; link != &(journal)->records; link = link->next) { \
        struct record *record = CONTAINER_OF(link, struct record, link);
#define END_RECORDS }

enum journal_status { JOURNAL_OK, JOURNAL_FULL, JOURNAL_CORRUPT, JOURNAL_NO_MEMORY };

struct link { struct link *next, *previous; };
struct cursor { const uint8_t *at, *end; };
typedef struct journal journal_t;

/** Adds a copy of some bytes under a key. */
int journal_append(journal_t *, uint32_t key, const uint8_t *bytes, size_t size);
int journal_replay(journal_t *, const uint8_t *image, size_t image_size);
void journal_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
