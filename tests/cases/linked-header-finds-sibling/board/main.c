#include "hal.h"
Rate get(void) { return rate; }
