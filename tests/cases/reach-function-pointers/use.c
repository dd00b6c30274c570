#include "ops.h"
int pass(op);
int use(struct ops *o) { return (*o->open)() + handlers[1](); }
int only_passes(struct ops *o) { return pass(o->open); }
