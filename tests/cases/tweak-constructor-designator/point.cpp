#include "point.h"
int sum(Point point) { return point.x + point.y; }
