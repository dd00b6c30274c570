#pragma GCC diagnostic ignored "-Wpragma-pack"
#include "sdk/packed.h"
struct Tight { char c; int i; };
#pragma pack(pop)
struct Loose { char c; int i; };
_Static_assert(sizeof(struct Tight) == 5 && sizeof(struct Loose) == 8, "");
