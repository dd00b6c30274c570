#include "api.h"
#ifdef SERVER
void server_side(void) { connect(); }
#else
void client_side(void) { connect(); }
#endif
