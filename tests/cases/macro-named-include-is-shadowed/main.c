#define HEADER <limit.h>
#include HEADER
int cap = LIMIT;
