#include <level.h>
Pointer none = 0;
