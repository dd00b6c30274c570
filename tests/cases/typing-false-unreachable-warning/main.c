int first(void) {
  return missing;
}

int second(int n) {
  if (0) return n / 0;
  return n;
}
