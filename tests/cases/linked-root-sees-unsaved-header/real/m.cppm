module;
#include <level.h>
export module m;
export constexpr int level = LEVEL;
