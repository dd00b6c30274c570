#include <future>
#include <regex>

void f(int counter) {
  qq
  if (counter) counter++;
  else counter--;
}
