//! Extracting a variable.

use super::*;

#[test]
fn a_variable_copies_values_and_refers_to_objects() {
    check(
        Tweak::ExtractVariable,
        "struct P { int x; int &at() { return x; } int get() const { return x; } };
        P make(int x) { return {x}; }
        int main() { P p{2}; int a[2] = {1, 2};
          «p.at()» += 3;
          const int n = «2 * 3»; char b[n];
          if («p.get() + a[1]» > 3) { p.x = «a[0]»; }
          p.x += «make(4)».get();
          return p.x + sizeof b; }",
        &[
            "auto &placeholder = p.at(); placeholder += 3;",
            "const auto placeholder = 2 * 3; const int n = placeholder;",
            "auto placeholder = p.get() + a[1]; if (placeholder > 3)",
            "auto placeholder = a[0];",
            "auto placeholder = make(4);",
        ],
    );
}

#[test]
fn a_variable_never_refers_to_a_temporary() {
    check(
        Tweak::ExtractVariable,
        "struct P { explicit P(int x) : x(x) {} int x; int &at() { return x; } };
        const int &same(const int &a) { return a; } int get(const P &p) { return p.x; }
        int main() { P *p = «new P(1)»; p->at() = «get(*p) + 1»; int a = same(«same(p->x + 1)»); return a + get(«P(2)»); }",
        &["auto placeholder = new P(1);", "p->at() = placeholder;", "auto placeholder = same(p->x + 1);", "auto placeholder = P(2);"],
    );
}

#[test]
fn a_variable_in_c_has_its_type_spelled() {
    check(
        Tweak::ExtractVariable,
        "//- main.c\n#include <stddef.h>\nstruct S { const char *s; size_t n; };
        int main(void) { struct S v = {\"abc\", 1}; return *(«v.s + 1») + «v.n»; }",
        &["const char *placeholder = v.s + 1;", "size_t placeholder = v.n;"],
    );
}

#[test]
fn no_variable_is_made_where_that_changes_what_runs() {
    refuse(
        Tweak::ExtractVariable,
        "#define TWICE(x) ((x) + (x))
        #define SUM 1 + 2
        #define SHOW(x) (use(#x), x)
        struct T { T(); ~T(); const char *text() const; T &add(int); int get(); }; struct Once { Once(); Once(Once &&); };
        int g(); void use(const char *); void take(Once); void none();
        int f(int *p, int a, T t) {
          if (p && «*p + 1») a = 1;
          a = a ? «g()» : 0;
          while («g() + 1») a++;
          a = TWICE(«g()») + sizeof(«g() + 1»);
          a = «a * SUM» * a; SHOW(«a + 1»);
          use(«T().text()»); use(«0»); «none()»;
          t.add(1).add(«t.get()»);
          int b = 1, c = «b + 1»;
          static int s = «g()»;
          for (int i = 0; i < «a + 1»; i++) a--;
          a = p && (*p ? «p[1]» : 0);
          return a + «unknown + 1»;
        }",
    );
}

#[test]
fn a_variable_takes_the_middle_of_a_sum() {
    check(
        Tweak::ExtractVariable,
        "int main() { int a = 1, b = 2, c = 1 << 30; long w = 4; int sum = a + «b + 3» + a; return sum + (w + «c + c») % 5; }",
        &["auto placeholder = b + 3; int sum = a + placeholder + a;", "auto placeholder = w + c + c;"],
    );
}

#[test]
fn a_variable_gets_the_braces_that_it_needs() {
    check(
        Tweak::ExtractVariable,
        "int calls; int g() { return ++calls; }
        int main() { int a = 0;
          if (a) a = «g()»; else if («g()» > 5) a = 9;
          for (int i = 0; i < 3; i++) a += «g() * i»;
          switch (a) { case 1: a = «g()»; a += «g() + 1»; case 2: break; }
          return a * 10 + calls; }",
        &[
            "if (a) { auto placeholder = g(); a = placeholder; } else",
            "else { auto placeholder = g(); if (placeholder > 5) a = 9; }",
            "i++) { auto placeholder = g() * i; a += placeholder; }",
            "case 1: { auto placeholder = g(); a = placeholder; }",
            "{ auto placeholder = g() + 1; a += placeholder; } case 2:",
        ],
    );
}

#[test]
fn what_cannot_change_or_fail_leaves_a_loop_a_condition_or_a_macro() {
    check(
        Tweak::ExtractVariable,
        "#define LARGER(a, b) ((a) > (b) ? (a) : (b))
        #define EXPECT(x) do { if (!(x)) return 99; } while (0)
        int calls; int g() { return ++calls; }
        int main() { int n = 3, sum = 0;
          for (int i = 0; i < «n * 2»; i++) sum += i;
          sum += sum > 1 && «n + 1» > 2;
          sum += LARGER(«n - 1», 1);
          EXPECT(«g()» == 1);
          return sum + calls; }",
        &[
            "auto placeholder = n * 2; for",
            "auto placeholder = n + 1;",
            "LARGER(placeholder, 1)",
            "auto placeholder = g(); EXPECT(placeholder == 1);",
        ],
    );
}

#[test]
fn a_temporary_is_destroyed_when_it_was_and_not_copied() {
    let classes = "int held, copies; struct Guard { Guard() { held++; } ~Guard() { held--; } int get() const { return held; } };
        struct Counted { Counted() {} Counted(const Counted &) { copies++; } }; void take(Counted) {}
        struct Only { Only() {} Only(Only &&) = default; }; void sink(Only) {}";
    check(
        Tweak::ExtractVariable,
        &format!(
            "{classes} int main() {{ int seen; seen = «Guard()».get(); sink(«Only()»); return seen * 10 + held; }}"
        ),
        &[
            "{ auto placeholder = Guard(); seen = placeholder.get(); }",
            "sink(static_cast<Only &&>(placeholder));",
        ],
    );
    refuse(
        Tweak::ExtractVariable,
        &format!(
            "{classes} int f() {{ int seen = «Guard()».get(); take(«Counted()»); return «Guard().get()» + held; }}"
        ),
    );
}

#[test]
fn an_object_in_c_is_reached_through_a_pointer() {
    check(
        Tweak::ExtractVariable,
        "//- main.c\nstruct P { int x; }; int main(void) { struct P all[2] = {{1}, {2}}; «all[1]».x += 3; return all[1].x; }",
        &["struct P *placeholder = &all[1]; (*placeholder).x += 3;"],
    );
}

#[test]
fn library_objects_are_moved_and_referred_to() {
    check(
        Tweak::ExtractVariable,
        "#include <map>\n#include <memory>\n#include <string>\nint use(std::unique_ptr<int> p) { return *p; }
        template <class T> int size(T &all) { return «all.size()» + 1; }
        int main() { std::map<std::string, int> ages; «ages[\"a\"]» = 2; return use(«std::make_unique<int>(3)») + ages[\"a\"] + size(ages); }",
        &["auto &&placeholder = all.size();", "auto &placeholder = ages[\"a\"];", "use(std::move(placeholder))"],
    );
}

#[test]
fn an_rvalue_in_a_template_stays_one() {
    check(
        Tweak::ExtractVariable,
        "struct S { int n = 0; S() {} S(const S &) {} S operator-() { return *this; }
          void operator=(S &) { n = 1; } void operator=(S &&) { n = 2; } };
        int take(S &) { return 1; } int take(S &&) { return 2; }
        template <class T> int f(T t, T u) { u = «-t»; int n = take(«static_cast<T &&>(t)»); return n + take(«-t») + u.n; }
        int main() { return f(S(), S()); }",
        &["u = static_cast<decltype(placeholder)>", "take(static_cast<decltype(", "take(static_cast<decltype("],
    );
    refuse(Tweak::ExtractVariable, "template <class T> decltype(auto) f(T t) { return «t + 1»; }");
}

#[test]
fn a_returned_reference_is_copied_only_if_it_may_be_to_a_temporary() {
    check(
        Tweak::ExtractVariable,
        "const int &most(const int &a, const int &b) { return a < b ? b : a; }
        int zero; const int &pick(int &a) { return «most(a, zero)»; }
        int main() { int a = 1, b = 2; const int &r = «most(a, b)», &s = pick(a);
          const int &t = most(«most(b, a)», a);
          int n = most(«most(a + 5, b)», a); a = 3; b = 7; return r + s + t + n; }",
        &["auto &placeholder", "auto &placeholder", "auto &placeholder", "auto placeholder"],
    );
}

#[test]
fn an_elided_copy_is_no_call() {
    check_with(
        Tweak::ExtractVariable,
        &["-std=c++11"],
        "struct S { int x; ~S() {} }; S make() { return S{2}; } S pass() { return «make»(); } int next() { return 1; }
        struct T { S s; }; int main() { T t; «t.s».x = next(); return pass().x + t.s.x; }",
        &["auto placeholder = make(); return placeholder;", "auto &placeholder = t.s;"],
    );
}

#[test]
fn an_array_in_c_decays_and_a_statement_s_macro_is_no_expression() {
    check(
        Tweak::ExtractVariable,
        "//- main.c\nint second(int all[]) { return *(«all + 1») + «\"ab\"»[1]; }\nint main(void) { int all[] = {1, 2}; return second(all) > 0; }",
        &["int *placeholder = all + 1;", "char *placeholder = \"ab\";"],
    );
    refuse(
        Tweak::ExtractVariable,
        "#define CLEAR(x) do { x = 1 - 1; } while (0)\nvoid f(int a) { «CLEAR(a)»; }",
    );
}
