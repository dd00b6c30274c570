#include "cold.h"
void fail(void);
#pragma clang attribute Rare.pop
