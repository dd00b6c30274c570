#include "hidden.h"
int one;
#pragma GCC visibility pop
