#include "shapes.h"

int main() {
  Rect door{2, 7};
  int surface = area(door);
  return surfase + door.width;
}
