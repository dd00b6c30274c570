// Concepts, coroutines, comparisons and the rest of C++20.
#include <compare>
#include <coroutine>
#include <initializer_list>

template <class T> concept Sized = requires(T t) {
  typename T::size_type;
  { t.size() } noexcept -> std::same_as<typename T::size_type>;
  requires sizeof(T) > 1;
};
template <Sized T> requires(!std::integral<T>) auto length(const T &t) requires true { return t.size(); }
template <class... F> struct Overloaded : F... { using F::operator()...; };

struct Task {
  struct promise_type {
    Task get_return_object();
    std::suspend_never initial_suspend();
    std::suspend_always final_suspend() noexcept, yield_value(int);
    void return_value(auto value);
    void unhandled_exception();
  };
};
Task count(int limit) {
  for (std::initializer_list all{1, 2}; int n : all) co_yield n;
  co_await std::suspend_always{};
  co_return limit;
}

enum class Colour : char { red, green };
struct Point {
  int x : 4 = 1, y = 2;
  [[no_unique_address]] struct {} tag;
  union { int whole; char8_t parts[4]; };
  explicit(sizeof(int) > 2) operator bool() const;
  friend bool operator==(Point, Point);
};
struct Key { int n; auto operator<=>(const Key &) const = default; };
consteval int square(int n) { return n * n; }
constinit int nine = square(3);
template <int N> struct Text { char data[N]; constexpr Text(const char (&)[N]) : data{} {} };
template <Text text> constexpr auto operator""_t() { return sizeof text.data; }
#define LOG(format, ...) square(format __VA_OPT__(+) __VA_ARGS__)

int all(Colour colour, auto... rest) {
  using enum Colour;
  Point point{.x = 1, .whole = LOG(1, 2)};
  auto visit = Overloaded{[... held = rest](int) { return sizeof...(held); }, [&]<class T>(T *) { return "a"_t; }};
  switch (colour) { [[likely]] case red: return Key{1} < Key(2); }
  if constexpr (requires { (length(rest) + ...); }) return visit(1); else return point != point;
}
int result = all(Colour::green, 1, 'c');
