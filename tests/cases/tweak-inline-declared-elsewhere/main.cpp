int two();
int main() { return two() - 2; }
