struct Shape {};
template <class Base> struct Logged : Base {};
struct Circle : Logged<Shape> {};
using Figure = Shape;
struct Square : Figure {};
template <class Tag, class Base> struct Timed : Logged<Base> {};
struct Ring : Timed<int, Logged<Shape>> {};
struct Tagged : Timed<Shape, Circle> {};
