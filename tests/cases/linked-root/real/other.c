#include "api.h"
int fetch(void) { return 0; }
