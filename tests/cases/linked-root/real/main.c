#include "api.h"
int main(void) { return fetch(); }
