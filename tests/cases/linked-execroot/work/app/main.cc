#include "lib/clock.h"
#include <zip.h>
int main() { return tick() + unzip() + FROM_CONFIG; }
void unfinished() {}
