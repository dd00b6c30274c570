//! Rewriting one expression or statement in place.

use super::*;

#[test]
fn a_macro_is_expanded_without_joining_tokens() {
    let macros = "#define NEGATIVE -1\n#define TWICE(x) ((x) * 2)\n#define QUOTE(x) #x\nint self;\n#define self (self + 1)\n";
    check(
        Tweak::ExpandMacro,
        &format!("{macros}int main() {{ return 3 -$0NEGATIVE + TW$0ICE(NEGATIVE); }}"),
        &["3 - -1", "((-1) * 2)"],
    );
    refuse(
        Tweak::ExpandMacro,
        &format!("{macros}#if $0NEGATIVE\n#endif\nauto a = QUOTE($0NEGATIVE); int b = $0self;"),
    );
}

#[test]
fn a_switch_gets_each_missing_value_once() {
    check(
        Tweak::PopulateSwitch,
        "namespace n { enum class E : signed char { A = -1, B, Same = B, C }; } void f(n::E e) { $0switch (e) { case n::E::A: int x = 1; } }",
        &["case n::E::B: case n::E::C: break; case n::E::A:"],
    );
    check(
        Tweak::PopulateSwitch,
        "//- main.c\nstruct S { enum E { A, B } e; }; void f(struct S s) { switch ($0s.e) { case A: break; } }",
        &["case A: break; case B: break; }"],
    );
    refuse(
        Tweak::PopulateSwitch,
        "enum E { A, B }; void f(E e, int i) { $0switch (e) { default:; } $0switch (e) { case A: case B:; } $0switch (i) {} }",
    );
}

#[test]
fn a_raw_string_has_the_same_characters() {
    check(
        Tweak::RawStringLiteral,
        "int main() { int sum = 0; for (char c : \"a$0\\\"(b)\\\"\\n\\\\d\") sum = sum * 3 + c; return sum & 127; }",
        &["R\"x(a\"(b)\"\n\\d)x\""],
    );
    refuse(
        Tweak::RawStringLiteral,
        "#define Q(x) #x\nauto a = \"$0plain\", b = \"$0\\0\", c = Q(\"$0\\n\"); auto d = L\"$0\\n\";",
    );
}

#[test]
fn swapped_operands_give_the_same_result() {
    check(
        Tweak::SwapBinaryOperands,
        "int main() { int a = 7, b = 2, c = 3; return (a $0< b) + (a / b $0* c) + (a - b $0+ c) + (a > 1 $0&& b > 1); }",
        &["(b > a)", "c * (a / b)", "c + (a - b)", "b > 1 && a > 1"],
    );
    refuse(
        Tweak::SwapBinaryOperands,
        "#define SUM 1 + 2\n#define SHOW(x) show(#x, x)\nint next(), show(const char *, int); int f(int a, int *p) { SHOW(a $0+ 1); return (a $0- 1) + (p $0&& *p) + (next() $0+ next()) + (a $0* SUM); }",
    );
}

#[test]
fn a_macro_s_argument_can_be_rewritten() {
    let macros =
        "#define ID(x) (x)\n#define MASK (1 | 2)\n#define TWICE(x) ((x) + (x))\nint main() { int a = 6;";
    check(
        Tweak::SwapBinaryOperands,
        &format!("{macros} return ID(a $0& ~MASK) + ID(TWICE(a) $0> 1) + (-$0a * 2); }}"),
        &["ID(~MASK & a)", "ID(1 < TWICE(a))", "2 * -a"],
    );
    check(Tweak::ExpandMacro, &format!("{macros} return ID($0MASK); }}"), &["ID((1 | 2))"]);
    check(
        Tweak::ExtractVariable,
        &format!("{macros} return ID(«a & MASK»); }}"),
        &["auto placeholder = a & MASK; return ID(placeholder);"],
    );
}
