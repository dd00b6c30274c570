// C++23 and C++26, and the extensions that libraries use.
struct Grid {
  int cells[4];
  template <class Self> auto &&operator[](this Self &&self, int row, int column) { return self.cells[row + column]; }
  static int operator()(int n) { return n; }
  void copy(Grid &) = delete("use a reference");
  int sum(this Grid grid) { return grid[0, 1] + grid[1, 1]; }
};
template <class... T> struct Club { friend T...; using First = T...[0]; T...[1] second; };
template <int N, class... T> constexpr auto nth(T... values) -> T...[N] { return values...[N]; }
template <class T> int spread(T whole) {
  auto [head, ... tail] = whole;
  auto [_, _ [[maybe_unused]]] = whole;
  return (head + ... + tail) + tail...[0];
}
template <class T> constexpr bool is_big = sizeof(T) > 4;
template <class T> constexpr bool is_big<T *> = is_big<T>;
template <class... T> requires(is_big<T> && ...) void fold(T...);

struct Message { constexpr int size() const { return 1; } constexpr const char *data() const { return "m"; } };
static_assert(sizeof 1uz >= 4, Message{});
struct Result { int value, error; explicit operator bool() const; };
constexpr int pick(int n) {
  if consteval { return n; } else { [[assume(n > 0)]]; }
  for (using Count = int; Count i : "\N{DIGIT ONE}\x{41}") n += auto{i};
  if (auto [value, error] = Result{n, 0}) goto end;
  return [] static { return 1; }() + [](this auto self, int k) -> int { return k ? self(k - 1) : 0; }(n);
end:
}
#if 0
#elifndef GRID
#define GRID(...) Grid{{__VA_ARGS__}}
#endif

using Lanes = int __attribute__((vector_size(16)));
template <class T, int N> using Wide [[clang::ext_vector_type(N)]] = T;
template <class... T> __type_pack_element<0, T...> front(__remove_cvref(T)...);
template <int N> _BitInt(N) narrow(_Atomic(int) &a, _Complex double z) { return a + __real z; }
int extensions(int n) {
  int sized[n];
  __typeof__(sized) *other = &sized;
  void *label = &&done;
  Lanes lanes = {1, 2, 3, 4};
  n = ({ int inner = _Generic(n, int: lanes[0], default: 0); inner ?: __builtin_offsetof(Grid, cells[1]); });
  asm volatile("" : "+r"(n) : [in] "m"(other));
  goto *label;
done:
  return GRID(1, 2).sum() + nth<1>(1, 2) + spread(Result{}) + Grid{}(n) + pick(n);
}
