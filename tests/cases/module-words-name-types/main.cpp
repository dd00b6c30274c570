struct module { int size; };
typedef module import;
module kernel;
import tariff;
struct Pair {
  module first;
  import second;
};
int sum() {
  int total_size = kernel.size + tariff.size;
  import local;
  return total_size + (local = kernel).size;
}
