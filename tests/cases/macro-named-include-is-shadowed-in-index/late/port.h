#include <name.h>
