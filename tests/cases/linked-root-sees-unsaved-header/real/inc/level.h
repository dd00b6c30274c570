#define LEVEL 1
using Pointer = long;
