#include "api.h"
int twice(void) { return 2 * helper(); }
