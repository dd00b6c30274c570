#include "point.h"
int main() { return sum({.y = 0}); }
