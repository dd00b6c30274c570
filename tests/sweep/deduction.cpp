// Types that are deduced, or not deduced yet.
template <class T> struct Bag { T item; Bag(T t) : item(t) {} T *operator->(); static int count; };
template <class A, class B> struct Two { A a; B b; };
template <class A, class B> Two(A, B) -> Two<A, B>;
template <class T> using Same = Two<T, T>;
template <class T> struct Box { T item; };
template <class T> concept Small = sizeof(T) < 8;

template <Box b> int unbox() { return b.item; }
template <const Box b, auto... rest> auto first() { auto copy = b; return (copy.item + ... + rest); }
template <auto *p, auto &r, Small auto n, decltype(auto) d> int values = *p + r + n + d;
template <template <class> class C, class U> auto wrap(U u) { C c(u); const C d{c}; return c->item; }

template <class U> void fill(U item) {
  Bag b(item);
  const Bag c = b;
  auto *p = new Bag(item);
  auto &&r = Bag{item}.item;
  decltype(b) again = b;
  Same s{item, item};
  auto [x, y] = Two{item, 1};
  for (Bag each : item) each.item.go(b->x, c.item, p->item, r, again.count, s.a, x, y);
  static_cast<decltype(c) &>(b).item = auto(item);
}

auto later();
auto (*pointer)(int) -> auto (*)(int) -> int;
decltype(auto) same(auto &&value) { return (value); }
Small auto one = 1;
Two two{1, 2.0};
Bag nested{Bag{two}};
int Two<int, int>::*member = &Two<int, int>::a;
auto deduced = member;
int use() {
  auto closure = []<class T, int N>(this auto &self, T (&all)[N], auto... more) -> decltype(auto) { return all[0]; };
  int numbers[2] = {};
  return unbox<Box{1}>() + closure(numbers, 1) + same(two).a + two.b;
}
