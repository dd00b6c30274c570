#define AT(list, i) list[i]

int last(int *all) {
  for (int i = 0; i < 2; i++) {
    int x = AT(all, i
  }
  return 0;
}
