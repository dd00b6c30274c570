#include "config.h"
int speed(void) { return clock_rate; }
