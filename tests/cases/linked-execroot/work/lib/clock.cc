#include "lib/clock.h"
#include "lib/timer.h"
#include "net/socket.h"
#if FROM_CONFIG
int tick() { return sizeof(Timer) + sizeof(Socket); }
#endif
