#include "color.h"
int main() { return art::Red == art::Color::Red ? art::first() == art::Last : 1; }
