#include "a.h"
int shared;
