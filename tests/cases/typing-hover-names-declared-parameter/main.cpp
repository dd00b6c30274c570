struct Batch {
  static int count(int batch);
};
int Batch::count(int b) { return b; }
int twice(int source) { return Batch::count(source); }
