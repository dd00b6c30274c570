struct Node {
  void store(int, int);
  void set(int x) {
    store(x, 1
  }

 private:
  int next;
};
