#include "config.h"
int clock_rate;
