#include "point.h"
int more() { return sum({1, 2}); }
