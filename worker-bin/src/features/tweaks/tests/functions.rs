//! Extracting a function.

use super::*;

#[test]
fn a_function_takes_what_it_uses_and_gives_back_what_is_used() {
    let edited = check(
        Tweak::ExtractFunction,
        "namespace n {\r\nstruct P { int x; };\r\n// Adds.\r\nint sum(int count, P p) {\r\n  int total = 0, a[2] = {1, 2};\r\n  \
         «for (int i = 0; i < count; i++) {\r\n    if (i == 3) break;\r\n    total += p.x + a[1];\r\n  }»\r\n  \
         «int twice = total * 2;»\r\n  «if (twice > 5) return twice;\r\n  return 0;»\r\n}\r\n}\r\nint main() { return n::sum(5, {2}); }\r\n",
        &[
            "static void extracted(int count, P &p, int &total, int (&a)[2]) {…} // Adds. int sum…extracted(count, p, total, a);",
            "static int extracted(int total) { int twice = total * 2; return twice; }…int twice = extracted(total);",
            "return extracted(twice);",
        ],
    );
    assert!(!edited.replace("\r\n", "").contains(['\r', '\n']), "{edited:?}");
}

#[test]
fn a_function_in_c_takes_pointers() {
    check(
        Tweak::ExtractFunction,
        "//- main.c\n#define CHECK(x) ((void)0)\nint main(void) { int n = 2, total = 1; char text[] = \"ab\"; «total += n * text[0]; CHECK(total > n); total++;» return total; }",
        &[
            "extracted(int n, int *total, char *text) { (*total) += n * text[0]; CHECK((*total) > n); (*total)++; }…extracted(n, &total, text);",
        ],
    );
}

#[test]
fn a_method_is_declared_in_its_class() {
    check(
        Tweak::ExtractFunction,
        "//- main.cpp\n#include \"a.h\"\nint A::get(int k) const { int r = 0; «r = x * k;» return r; }
        struct B { int y = 1; int get() { «y += 2;» return y; } };\nint main() { return A().get(2) + B().get(); }
        //- a.h\n#pragma once\nclass A {\n  int x = 3;\npublic:\n  /// Gets.\n  int get(int k) const;\n};\n",
        &["void A::extracted(int k, int &r) const {…void extracted(int k, int &r) const; /// Gets.", "void extracted() { y += 2; }"],
    );
}

#[test]
fn no_function_is_made_where_control_or_lifetimes_would_change() {
    refuse(
        Tweak::ExtractFunction,
        "//- main.cpp\n#include \"a.h\"
        struct Lock { Lock(); ~Lock(); }; void work(const char * = 0); struct Later {};
        int f(int a) {
          while (a) { «if (a > 1) break;» a--; }
          «if (a) return 1;»
          «Lock lock;» work();
          «int b = 1, c = 2;» a = b + c;
          const char *p; «char text[2] = {}; p = text;» work(p);
          struct Local {} local; «(void)local;»
          const int n = 2; { «int cells[n]; (void)cells;» }
          «work(__func__);» «a = f(1);» «work»(0);
          «goto end;» end: return a;
        }
        void A::g() { Later later; «(void)later, g();» }
        void broken(int a) { «work(a + unknown);» }
        template <class T> void h(T t) { «t.go();» }
        //- a.h\nstruct A { void g(); };\n",
    );
}

#[test]
fn a_variable_that_has_another_name_is_not_copied() {
    check(
        Tweak::ExtractFunction,
        "struct Counter { int &n; void bump() { n++; } };
        int main() { int hits = 0, pointed = 0, captured = 0, seen = 0;
          Counter counter{hits}; int *p = &pointed; auto bump = [&] { captured++; };
          «counter.bump(); seen += hits;» «++*p; seen += pointed;» bump(); «seen += captured;» return seen; }",
        &["(int &hits, int &seen, Counter &counter)", "(int &pointed, int &seen, int *p)", "(int &captured, int &seen)"],
    );
}

#[test]
fn nothing_dies_sooner_that_is_still_in_use() {
    refuse(
        Tweak::ExtractFunction,
        "//- main.c\nvoid release(int *); int *kept; struct P { int x; };
        int f(void) { int *p; struct P *q;
          «__attribute__((cleanup(release))) int handle = 1;»
          «q = &(struct P){1};»
          «int *cells = (int[]){1, 2};»
          «int local = 1; int *alias = &local; kept = alias;»
          «p = __builtin_alloca(4);»
          return *p + q->x + cells[0]; }",
    );
    check(
        Tweak::ExtractFunction,
        "int held; struct Guard { Guard() { held++; } ~Guard() { held--; } };
        int main() { int seen = 0; { «Guard guard; seen = held;» } «int local = 2, *alias = &local; seen += *alias;» return seen + held; }",
        &["{ extracted(seen); }", "seen += *alias; }"],
    );
}

#[test]
fn a_branch_a_case_and_a_binding_can_be_extracted() {
    check(
        Tweak::ExtractFunction,
        "struct P { int a, b; }; namespace n { int one() { return 1; } }
        constexpr int twice(int x) { «x *= 2;» return x; } static_assert(twice(2) == 4);
        int main() { using namespace n; int sum = 0; auto [a, b] = P{1, 2};
          if (sum == 0) «sum += a + b;» else sum = 9;
          switch (sum) { case 3: «sum += one(); sum++;» break; }
          «if (sum > 9) return 1; else return sum;» }",
        &[
            "static constexpr void extracted(int &x)",
            "(int &sum, int &a, int &b)",
            "using namespace n; sum += one();…case 3: extracted(sum); break;",
            "return extracted(sum);",
        ],
    );
}

#[test]
fn a_returned_object_is_still_moved() {
    check(
        Tweak::ExtractFunction,
        "#include <memory>\n#include <string>\nstd::unique_ptr<int> make() { auto p = std::make_unique<int>(1); «++*p; return p;» }
        int main() { «std::string text = \"ab\"; text += 'c';» return *make() + text.size(); }",
        &["return std::move(p);", "std::string text = extracted();"],
    );
}

#[test]
fn a_signature_names_only_what_its_header_knows() {
    check(
        Tweak::ExtractFunction,
        "//- main.cpp\n#include \"a.h\"\n#include \"b.h\"\n#define NOTHING do {} while (0)
        int A::get() { char text[width] = {}; Later later; «text[0] = x;» «later.y = 2;» switch (x) { case 0: x++; «NOTHING;» case 1: break; } return text[0] + later.y; }\nint main() { return A().get(); }
        //- a.h\nstruct A { int x = 1; int get(); };\n//- b.h\nconst int width = 4; struct Later { int y; };\n",
        &["void extracted(char (&text)[4]);", "static void extracted(Later &later)", "extracted() { NOTHING; }"],
    );
}

#[test]
fn a_reference_or_a_pointer_must_not_show() {
    refuse(
        Tweak::ExtractFunction,
        "int copies; struct N { int n; N(int n) : n(n) {} N(const N &o) : n(o.n) { copies++; } };
        N make() { N made(1); «made.n *= 2; return made;» }",
    );
    refuse(
        Tweak::ExtractFunction,
        "//- main.c\nvoid show(const char *, int);\n#define SHOW(e) show(#e, e)\nint f(int x) { «x++; SHOW(x + 1);» return x; }",
    );
}
