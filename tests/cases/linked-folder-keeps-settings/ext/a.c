#include "a.h"
int *all(void) { return &shared + FROM_FLAGS + FROM_CONFIG; }
