#include <future>
#include <regex>

int f(int failed) {
  if (failed) goto err;
  return 0;

err:
  return 1;
}
