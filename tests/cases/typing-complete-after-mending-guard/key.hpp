#ifndef KEY_H_X
#define KEY_H
#include <string>

struct Key {
  std::string bytes;
  void clear() { /**/ }
};
#endif
