template <class A, class B> struct Pair { Pair(A, B); };
int count(int limit) {
  Pair pair{1, misspelt};
  auto twice = 2 * limit;
  return twice;
}
