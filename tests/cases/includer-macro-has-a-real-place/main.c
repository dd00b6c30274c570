#define ENTRY(name) int name;
#include "first.h"
int before;
#include "list.def"
