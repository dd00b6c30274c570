#include "api.h"
#define HEADER <port.h>
#include HEADER
void use(void) { CALLED(); }
