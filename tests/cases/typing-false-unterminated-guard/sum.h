#ifndef SUM_H
#define SUM_H
#include <stddef.h>

inline int first(int sum) {
  sum += sum * 0 + (int)sizeof(size_t);
  sum += sum * 1 + (int)sizeof(size_t);
  sum += sum * 2 + (int)sizeof(size_t);
  sum += sum * 3 + (int)sizeof(size_t);
  sum += sum * 4 + (int)sizeof(size_t);
  sum += sum * 5 + (int)sizeof(size_t);
  sum += sum * 6 + (int)sizeof(size_t);
  sum += sum * 7 + (int)sizeof(size_t);
  sum += sum * 8 + (int)sizeof(size_t);
  sum += sum * 9 + (int)sizeof(size_t);
  sum += sum * 10 + (int)sizeof(size_t);
  sum += sum * 11 + (int)sizeof(size_t);
  sum += sum * 12 + (int)sizeof(size_t);
  sum += sum * 13 + (int)sizeof(size_t);
  sum += sum * 14 + (int)sizeof(size_t);
  sum += sum * 15 + (int)sizeof(size_t);
  sum += sum * 16 + (int)sizeof(size_t);
  sum += sum * 17 + (int)sizeof(size_t);
  sum += sum * 18 + (int)sizeof(size_t);
  sum += sum * 19 + (int)sizeof(size_t);
  sum += sum * 20 + (int)sizeof(size_t);
  sum += sum * 21 + (int)sizeof(size_t);
  sum += sum * 22 + (int)sizeof(size_t);
  sum += sum * 23 + (int)sizeof(size_t);
  sum += sum * 24 + (int)sizeof(size_t);
  sum += sum * 25 + (int)sizeof(size_t);
  sum += sum * 26 + (int)sizeof(size_t);
  sum += sum * 27 + (int)sizeof(size_t);
  sum += sum * 28 + (int)sizeof(size_t);
  sum += sum * 29 + (int)sizeof(size_t);
  sum += sum * 30 + (int)sizeof(size_t);
  sum += sum * 31 + (int)sizeof(size_t);
  sum += sum * 32 + (int)sizeof(size_t);
  sum += sum * 33 + (int)sizeof(size_t);
  sum += sum * 34 + (int)sizeof(size_t);
  sum += sum * 35 + (int)sizeof(size_t);
  sum += sum * 36 + (int)sizeof(size_t);
  sum += sum * 37 + (int)sizeof(size_t);
  sum += sum * 38 + (int)sizeof(size_t);
  sum += sum * 39 + (int)sizeof(size_t);
  sum += sum * 40 + (int)sizeof(size_t);
  sum += sum * 41 + (int)sizeof(size_t);
  sum += sum * 42 + (int)sizeof(size_t);
  sum += sum * 43 + (int)sizeof(size_t);
  sum += sum * 44 + (int)sizeof(size_t);
  sum += sum * 45 + (int)sizeof(size_t);
  sum += sum * 46 + (int)sizeof(size_t);
  sum += sum * 47 + (int)sizeof(size_t);
  sum += sum * 48 + (int)sizeof(size_t);
  sum += sum * 49 + (int)sizeof(size_t);
  sum += sum * 50 + (int)sizeof(size_t);
  sum += sum * 51 + (int)sizeof(size_t);
  sum += sum * 52 + (int)sizeof(size_t);
  sum += sum * 53 + (int)sizeof(size_t);
  sum += sum * 54 + (int)sizeof(size_t);
  sum += sum * 55 + (int)sizeof(size_t);
  sum += sum * 56 + (int)sizeof(size_t);
  sum += sum * 57 + (int)sizeof(size_t);
  sum += sum * 58 + (int)sizeof(size_t);
  sum += sum * 59 + (int)sizeof(size_t);
  sum += sum * 60 + (int)sizeof(size_t);
  sum += sum * 61 + (int)sizeof(size_t);
  sum += sum * 62 + (int)sizeof(size_t);
  sum += sum * 63 + (int)sizeof(size_t);
  sum += sum * 64 + (int)sizeof(size_t);
  sum += sum * 65 + (int)sizeof(size_t);
  sum += sum * 66 + (int)sizeof(size_t);
  sum += sum * 67 + (int)sizeof(size_t);
  sum += sum * 68 + (int)sizeof(size_t);
  sum += sum * 69 + (int)sizeof(size_t);
  return sum;
}

#if 0
inline int second(int sum) { return sum; }
#endif
