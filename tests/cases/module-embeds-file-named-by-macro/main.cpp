import logo;
static_assert(sizeof logo == 2);
