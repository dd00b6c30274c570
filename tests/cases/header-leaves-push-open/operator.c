#include "first.h"
#include "by_macro.h"
int WIDTH;
#pragma pop_macro("WIDTH")
_Static_assert(WIDTH == 2 * LIMIT, "");
