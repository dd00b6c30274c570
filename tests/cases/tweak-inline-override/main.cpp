struct Base {
  virtual int seek() { return 1; }
};
struct Inner {
  int seek() { return 0; }
};
struct Outer : Base {
  int seek() override;
  Inner inner;
};
int Outer::seek() { return inner.seek(); }
int main() { return Outer().seek(); }
