#include "guarded.h"
int level;
#pragma GCC diagnostic pop
int get(int level) { return level; }
