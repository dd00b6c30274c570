//! Each refactoring is applied, formatted and built by the real compiler. A program must end the same after it.

use std::path::Path;
use std::process::Command;

use super::*;
use crate::fixture::{self, Fixture};
use crate::jobs::tools;
use crate::protocol::changes::{FormatJob, FormatScope, Formatted};
use crate::protocol::input::Overlay;
use crate::text::edits;

fn offers(file: &ParsedFile, at: Span, tweak: Tweak) -> bool {
    offer(file, at, &TweaksQuery::default()).iter().any(|offer| offer.tweak == tweak)
}

fn places(fixture: &Fixture) -> Vec<Span> {
    fixture.main().carets.iter().map(|&caret| Span::at(caret)).chain(fixture.main().spans.clone()).collect()
}

/// Builds the sources. If they are a program, this is its exit code.
fn build(fixture: &Fixture) -> Option<i32> {
    let (folder, is_cxx) = (fixture.folder.path(), fixture.input.command.language.is_cxx());
    let compiler =
        fixture::run(|context| context.installation.program(if is_cxx { "clang++" } else { "clang" })).0;
    let sources =
        fixture.files.iter().map(|it| &it.path).filter(|it| it.extension().is_some_and(|it| it != "h"));
    let is_program = fixture.files.iter().any(|file| file.text.contains("int main("));
    let mut command = Command::new(compiler.unwrap());
    command
        .current_dir(folder)
        .args(&fixture.input.command.flags)
        .args(sources)
        .args(["-Werror=switch", "-Werror=return-type"]);
    let built =
        command.args(if is_program { ["-o", "program"] } else { ["-fsyntax-only"; 2] }).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    is_program.then(|| Command::new(folder.join("program")).status().unwrap().code().unwrap())
}

fn formatted(FileEdits { path, text, edits }: FileEdits) -> String {
    let job = FormatJob {
        path,
        text: text.clone(),
        scope: FormatScope::Edits(edits),
        fallback_style: "LLVM".into(),
        takes_shortcuts: true,
    };
    let Ok(Formatted::Edits(edits)) =
        fixture::run(|context| tools::format(&Default::default(), &job, context)).0
    else {
        panic!("not formatted")
    };
    edits::apply(&text, &edits).0
}

/// Applies a refactoring at each mark in turn. The edited files must have the next of `expected`, whose
/// parts are separated by `…`, in any layout.
fn check_with(tweak: Tweak, flags: &[&str], source: &str, expected: &[&str]) -> String {
    let fixture = Fixture::with_flags(source, flags);
    let (file, mut edited) = (fixture.parse(), String::new());
    let moves_code = matches!(
        tweak,
        Tweak::ExtractVariable
            | Tweak::ExtractFunction
            | Tweak::DefineOutline
            | Tweak::DefineInline
            | Tweak::RawStringLiteral
            | Tweak::ExpandMacro
    );
    let before = moves_code.then(|| build(&fixture));
    assert_eq!(places(&fixture).len(), expected.len());
    let plan = |at| {
        assert!(offers(&file, at, tweak), "not offered at {}", &file.text()[at.start as usize..]);
        apply(&file, at, &TweakQuery { tweak, setting: TweaksQuery::default() }).files
    };
    for (files, expected) in
        places(&fixture).into_iter().map(plan).collect::<Vec<_>>().into_iter().zip(expected)
    {
        edited.clear();
        for change in files {
            let (path, text) = (change.path.clone(), formatted(change));
            std::fs::write(path, &text).unwrap();
            edited += &text;
        }
        let dense = |text: &str| text.split_whitespace().collect::<String>();
        assert!(
            expected.split('…').all(|part| dense(&edited).contains(&dense(part))),
            "no {expected} in\n{edited}"
        );
        let after = build(&fixture);
        assert_eq!(before.unwrap_or(after), after, "{edited}");
        fixture.files.iter().for_each(|file| std::fs::write(&file.path, &file.text).unwrap());
    }
    edited
}

fn check(tweak: Tweak, source: &str, expected: &[&str]) -> String {
    check_with(tweak, &[], source, expected)
}

fn refuse(tweak: Tweak, source: &str) {
    let fixture = Fixture::new(source);
    let file = fixture.parse();
    assert!(!places(&fixture).is_empty());
    for at in places(&fixture) {
        assert!(!offers(&file, at, tweak), "offered at {}", &file.text()[at.start as usize..]);
        assert_eq!(apply(&file, at, &TweakQuery { tweak, setting: TweaksQuery::default() }).files, []);
    }
}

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
        struct T { T(); ~T(); const char *text() const; T &add(int); int get(); }; struct Once { Once(); Once(Once &&); };
        int g(); void use(const char *); void take(Once); void none();
        int f(int *p, int a, T t) {
          if (p && «*p + 1») a = 1;
          a = a ? «g()» : 0;
          while («g() + 1») a++;
          if (a) a = «g()»;
          a = TWICE(«g()») + sizeof(«g() + 1»);
          a = «a * SUM» * a;
          use(«T().text()»); use(«0»); take(«Once()»); «none()»;
          t.add(1).add(«t.get()»);
          int b = 1, c = «b + 1»;
          static int s = «g()»;
          switch (a) { case 1: a++; a = «g()»; case 2: break; }
          return a + «b + c» * 2 + «unknown + 1»;
        }",
    );
}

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
fn an_unsaved_header_is_edited_as_the_editor_has_it() {
    let fixture = Fixture::new(
        "//- a.cpp\n#include \"a.h\"\nint A::$0f() { return 1; }\n//- a.h\nstruct A { int f(); };\n",
    );
    let buffer =
        Overlay { path: fixture.files[1].path.clone(), text: "// New.\nstruct A { int f(); };\n".into() };
    let query = TweakQuery {
        tweak: Tweak::DefineInline,
        setting: TweaksQuery { buffers: vec![buffer], ..Default::default() },
    };
    let header = apply(&fixture.parse(), fixture.main().at(), &query).files.pop().unwrap();
    assert!(header.path.ends_with(Path::new("a.h")));
    assert_eq!(edits::apply(&header.text, &header.edits).0, "// New.\nstruct A { int f() { return 1; } };\n");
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
          «work(__func__);» «a = f(1);» «work»();
          «goto end;» end: return a;
        }
        void A::g() { Later later; «(void)later;» }
        void broken(int a) { «work(a + unknown);» }
        template <class T> void h(T t) { «t.go();» }
        //- a.h\nstruct A { void g(); };\n",
    );
}

#[test]
fn auto_becomes_a_type_that_can_be_named_there() {
    check(
        Tweak::ExpandDeducedType,
        "namespace n { template <class T> struct Box { struct It {}; using Cursor = It; Cursor first(); T *get(); };
        struct P {}; typedef unsigned Id; Id id();
        void f(Box<P> box) { const $0auto &a = box; au$0to b = box.first(); static $0auto *const c = box.get(); $0auto d = id();
          P all[1]; for ($0auto &p : all) {} }
        struct S { int P; $0auto g() { return n::P(); } }; }",
        &["const Box<P> &a =", "Box<P>::It b =", "static P *const c =", "Id d =", "for (P &p : all)", "n::P g()"],
    );
    refuse(
        Tweak::ExpandDeducedType,
        "class C { struct Secret {}; public: static Secret make(); }; struct Two { int a, b; };
        $0auto t() -> int;
        void f() { $0auto a = [] {}; $0auto b = C::make(); $0auto c = &f; $0auto [x, y] = Two(); $0auto d = unknown(); $0auto p = &x, q = &y; }
        template <class T> void g(T t, $0auto u) { $0auto a = t; }",
    );
}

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
fn overrides_make_a_class_concrete() {
    check(
        Tweak::OverridePureVirtuals,
        "namespace lib { struct Key {}; struct A { virtual ~A() = 0; virtual void done() = 0; virtual Key *find(const Key &key, int n = 0) const & noexcept = 0; };
        struct B : A { void done() override; virtual operator bool() = 0; }; }
        template <class T> struct Sink { virtual T put(const T &value) = 0; };
        class $0C : lib::B, Sink<char *> { int x; };
        C c;",
        &["public:…lib::Key *find(const lib::Key &key, int n) const & noexcept override;…operator bool() override;…char *put(char *const &value) override;"],
    );
    refuse(
        Tweak::OverridePureVirtuals,
        "struct $0A { virtual void f() = 0; }; struct $0B : A { void f(); }; struct C : A { int $0x; };",
    );
}

#[test]
fn a_body_moves_to_the_source_file() {
    check_with(
        Tweak::DefineOutline,
        &["-Iinclude"],
        "//- include/lib/a.h\n#pragma once\nnamespace n { namespace m {\nstruct A {\n  struct R { int v; };\n  explicit $0A(int x = 2) noexcept : x(x) {}
          virtual R $0get(int k = 1) const { return {x * k}; }\n  static int $0one() { return 1; }\n  int x;\n};\ninline int $0two() { return 2; }\n} }
        //- src/a.cpp\n#include \"lib/a.h\"\nnamespace n {\n}
        //- main.cpp\n#include \"lib/a.h\"\nint main() { return n::m::A().get().v + n::m::A::one() + n::m::two(); }\n",
        &[
            "explicit A(int x = 2) noexcept;…namespace n { m::A::A(int x) noexcept : x(x) {} }",
            "virtual R get(int k = 1) const;…m::A::R m::A::get(int k) const {",
            "static int one();…{ int m::A::one() {",
            "}; int two();…{ int m::two() {",
        ],
    );
}

#[test]
fn a_body_moves_below_its_class() {
    check(
        Tweak::DefineOutline,
        "namespace { struct A { struct B { int $0operator()(int a) const { return a; } $0~B() {} }; }; }\nint main() { return A::B()(3); }",
        &["int operator()(int a) const;…}; int A::B::operator()(int a) const { return a; }", "A::B::~B() {}"],
    );
    refuse(
        Tweak::DefineOutline,
        "struct A { constexpr int $0a() { return 1; } auto $0b() { return 1; } template <class T> void $0c() {} friend void $0d() {} $0A() = default; };
        void $0e() { struct L { void $0f() {} }; }",
    );
    refuse(
        Tweak::DefineOutline,
        "#define CE constexpr\n#define ANY auto\nstruct A { CE int $0a() { return 1; } ANY $0b() { return 1; } };",
    );
}

#[test]
fn a_body_moves_to_its_declaration() {
    check(
        Tweak::DefineInline,
        "//- a.cpp\n#include \"a.h\"\n// Scales.\nint A::$0get(int by) const { return x * by * UNIT; }\nA::$0A() : x(3) {}\nint $0two() { return 2; }
        //- a.h\n#pragma once\n#include \"unit.h\"\nstruct A {\n  A();\n  int get(int = 2) const;\n  int x;\n};\nint two();\n//- unit.h\n#define UNIT 1
        //- main.cpp\n#include \"a.h\"\nint main() { return A().get() + two(); }\n",
        &["// Scales. int get(int by = 2) const { return x * by * UNIT; }", "A() : x(3) {}", "inline int two() { return 2; }"],
    );
    refuse(
        Tweak::DefineInline,
        "//- a.cpp\n#include \"a.h\"\n#include \"b.h\"\nstatic int local() { return 1; }\nstruct Whole { int x; };
        int $0a() { return local(); } int $0b() { return other(); } int $0c() { return OTHER; } void $0d(Whole *w) { delete w; } int $0e() { return 1; }
        //- a.h\nstruct Whole; int a(); int b(); int c(); void d(Whole *); extern \"C\" int e();\n//- b.h\nint other();\n#define OTHER 1\n",
    );
}

#[test]
fn a_declaration_gets_a_definition_in_the_source_file() {
    let source = "//- a.h\n#pragma once\n#define NS n\nnamespace NS {\nstruct A {\n  enum E { One };\n  static E $0get(int k = 1);\n  void done(int);\n  void $0done();\n};\n}
        //- a.cpp\n#include \"a.h\"\nnamespace NS {\nvoid A::done(int) {}\n}\n";
    check(Tweak::CreateDefinition, source, &["A::E A::get(int k) { return {}; } }", "void A::done() {} }"]);
    refuse(Tweak::CreateDefinition, &source.replace("$0", "").replace("done(int);", "$0done(int);"));
    check(
        Tweak::CreateDefinition,
        "//- main.c\nstatic int $0f(int a);\nint g(void) { return f(1); }\n",
        &["static int f(int a) { return 0; }"],
    );
    refuse(
        Tweak::CreateDefinition,
        "struct Part; Part $0a(); void $0b(); void b() {} struct R { $0R(); int &r; virtual void $0c() = 0; };",
    );
}

#[test]
fn a_using_declaration_replaces_a_qualifier() {
    let header = "//- a.h\nnamespace a { namespace b { struct T { static int n; }; int f(int); int g(); struct Clash; struct Hidden; } }\nnamespace mine { struct Clash; }\n";
    check(
        Tweak::AddUsing,
        &format!(
            "//- main.cpp\n#include \"a.h\"\nint y = a::b::$0f(1);\nnamespace mine {{\nusing a::b::g; // Old.\nint x = $0a::b::T::n;\n}}\n{header}"
        ),
        &["using a::b::f; int y = f(1);", "// Old. using a::b::T; int x = T::n;"],
    );
    refuse(
        Tweak::AddUsing,
        &format!(
            "//- main.cpp\n#include \"a.h\"\nnamespace mine {{ a::b::$0Clash *c; int h(int f) {{ return a::b::$0f(f); }} }}\nint a::b::$0g() {{ return 1; }}\n{header}"
        ),
    );
}

#[test]
fn a_constructor_takes_each_field_and_keeps_old_uses_working() {
    check(
        Tweak::MemberwiseConstructor,
        "struct Name { Name(); Name(const Name &); }; struct Lock { Lock(); Lock(const Lock &) = delete; };
        class $0A { int count_; Name name_; const char *class_; Lock lock_; int set_ = 1; void (*call)(int); };
        struct $0B { int x, y; }; A a; B b = {1, 2};",
        &[
            "public: A() = default; A(int count, const Name &name, const char *class_, void (*call)(int)) : count_(count), name_(name), class_(class_), call(call) {}",
            "B(int x, int y) : x(x), y(y) {}",
        ],
    );
    refuse(
        Tweak::MemberwiseConstructor,
        "struct $0A { A(long); int x; }; struct $0B { int x, y; }; B b{.y = 1}; union $0U { int x; }; struct $0Empty {}; struct $0D : A { int y; };",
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
