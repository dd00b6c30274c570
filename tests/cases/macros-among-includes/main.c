#define WIDTH 8
#define AREA (WIDTH * WIDTH)
#if AREA > 1
#endif
#undef WIDTH
#include <stddef.h>
int unrelated;
