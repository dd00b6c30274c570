import m;
static_assert(level == 22);
