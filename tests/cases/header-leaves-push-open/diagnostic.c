#include "quiet.h"
int two;
#pragma GCC diagnostic pop
