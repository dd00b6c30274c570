#include "logo.h"
#define QUOTE(name) #name
const char own[] = {
#embed "own.txt"
};
const char named[] = {
#embed QUOTE(named.txt)
};
#if __has_embed("late.txt")
#error late.txt is there
#endif
const char *first = logo, *second = icon;
