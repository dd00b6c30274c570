#include "tags.h"

void f(void) {
  /**/
}
