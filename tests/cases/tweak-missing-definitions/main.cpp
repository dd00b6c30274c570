#include "lamp.h"
int Lamp::level() const { return power_; }
int main() {
  int power = 0;
  return Lamp(power).dim().level();
}
