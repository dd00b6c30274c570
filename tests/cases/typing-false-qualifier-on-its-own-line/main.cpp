#include <future>
#include <regex>

void f(int row) {
  /**/
  row += 1;
}
