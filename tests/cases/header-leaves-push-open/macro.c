#include "first.h"
#include <begin.h>
#include "last.h"
int *LIMIT = &last;
#include <end.h>
_Static_assert(LIMIT == 1, "");
