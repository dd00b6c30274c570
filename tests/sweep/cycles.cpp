// Bases, aliases and members that lead back to themselves.
template <int N> struct Down : Down<N - 1> { using typename Down<N - 1>::type; using Down<N - 1>::go; type get(); };
template <> struct Down<0> { using type = int; void go(); };
template <class T> struct Grow : Grow<T *> { int f() { return this->missing + Grow::other; } };
template <class T> struct Ping;
template <class T> struct Pong : Ping<T> { using next = typename Ping<T>::next; next operator->(); };
template <class T> struct Ping : Pong<T> { using next = typename Pong<T>::next; };
template <class T> struct Self { Self operator->(); Self operator*(); Self begin(); Self<Self> deeper(); };
template <class T> int chase(Self<T> s, Pong<T> p, Grow<T> g, typename Ping<T>::next n) {
  for (auto each : s) each->x = (**each).deeper().deeper().y;
  return p->x + g.f() + n.y;
}

template <class T> struct Root;
template <> struct Root<int> {};
template <class T> struct Root : Root<int> {};
struct Holder { Root<char> root; Down<3> down; const int n; };

template <class D> struct Mixin { auto &self() { return static_cast<D &>(*this); } friend D; friend struct Mixin<int>; };
struct Node : Mixin<Node> { struct Node *next; friend struct Node; typedef struct Node Same; Same::Same *twin; };
struct Top { virtual Top *clone() = 0; virtual void run() = 0; virtual ~Top(); };
struct Left : virtual Top { Left *clone() override = 0; };
struct Right : virtual Top { Right *clone() override = 0; };
struct Bottom final : Left, Right { Bottom *clone() override; };

namespace a { namespace b { using namespace a; namespace c = a; inline namespace v1 { int deep; } } using namespace b; }
int around = a::b::c::b::c::deep;
typedef int (*Call)(int count);
typedef Call Call;
template <class... T> void pass(T &&...t) { pass(static_cast<T &&>(t)...); }
template <template <class> class C = Self, class T = C<int>> struct Defaults { T::type member; C<T> wrapped; };
#define AGAIN(x) AGAIN(x)
#define THERE BACK
#define BACK THERE
int AGAIN(int THERE) { Call call = nullptr; pass(1, call); return call(THERE); }
