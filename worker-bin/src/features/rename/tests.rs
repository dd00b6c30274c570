use super::*;
use crate::fixture::Fixture;

fn rename(source: &str, new_name: &str) -> (Fixture, RenameFacts) {
    let fixture = Fixture::new(source);
    let facts =
        query(&fixture.parse(), fixture.main().at(), &RenameQuery { new_name: Some(new_name.into()) });
    (fixture, facts)
}

#[test]
fn a_local_symbol_is_renamed_also_where_the_compiler_does_not_look() {
    for source in [
        "#define CHECK(x)\nint f(int «$0n») { CHECK(«n» > 0); { int n; CHECK(n); }\n#ifdef OLD\n«n»++;\n#endif\nreturn «n»; }",
        "void f() { for (int «$0i» = 0;; «i»++) {} for (int fresh = 0;;) {} }",
        "struct S { int fresh, a; S(int «$0n», S* s) : a{«n»} { s->fresh = «n»; } };",
        "template <class T> struct S { struct In; }; template <class «T»> struct S<«$0T»>::In { «T» t; };",
        "int f(int n) { «$0done»: if (n--) goto «done»; asm goto(\"jmp %l[«done»]\" :::: «done»); return 0; }",
        "//- a.c\nint scale(«n», m) double «$0n»; int m; { return «n» * m; }",
        "void f() { int «$0n» = 0;\n#pragma omp parallel reduction(+ : «n»)\n{ int n;\n#pragma omp flush(n)\n} }",
        "void f(int «$0n») { [[assume(0 < «n»)]]; asm(\"inc %[n]\" : [n] \"+r\"(«n»));\n#if 0\n«n»++;\n#endif\n}",
        "/// Counts to n.\n/// @param «n» The end.\nvoid f(int «$0n»);",
        "#define MAKE(kind) kind##_t\ntypedef int fd_t; void f(int «$0fd») { MAKE(fd) copy = «fd»; }",
        "#pragma omp declare simd uniform(«n»)\nint f(int «$0n») { return «n»; }",
        "#ifdef OLD\nint f(int «n», int m) {\n#else\nint f(int «$0n») {\n#endif\nreturn «n»; }",
        "#ifdef OLD\nint f(int n) { return n; }\n#else\nint f(int «$0n») {\n#if 1\n#endif\nreturn «n»; }\n#endif",
        "int f(int «$0out») {\n#ifdef OLD\nif («out») goto out;\n#endif\nout:\n#ifdef OLD\n«out»++;\n#endif\nreturn 0; }",
        "int f(int out) {\n#ifdef OLD\nif (out) goto «out»;\n#endif\n«$0out»: return out; }",
        "int f() { int «$0sum» = 0;\n#define ADD(n) «sum» += n\nADD(1); return «sum»; }",
        "#define n 1\n#define TWICE(«n», m) («$0n» + «n»##m + #«n»)",
    ] {
        let (fixture, facts) = rename(source, "fresh");
        let RenameFacts::Possible { renamed: Renamed::Local(local), .. } = facts else {
            panic!("{facts:?} in {source}")
        };
        assert_eq!(local.places, fixture.main().spans, "in {source}");
    }
}

#[test]
fn a_rename_is_checked_unless_the_new_name_is_certainly_free() {
    for (source, new_name, expected) in [
        ("#include <stdio.h>\nint b; int f(int $0a) { return a; }", "b", false),
        ("#include <stdio.h>\nint $0a;", "fresh", false),
        ("#include <stdio.h>\nint $0a;", "puts", true),
        ("//- a.c\n#include <stdio.h>\nint $0a;", "puts", true),
        ("#include <stdio.h>\nvoid f(int $0a);", "EOF", true),
        ("void f(int $0a);\n#include <stdio.h>", "EOF", true),
        ("#define B\n#include <stdio.h>\nvoid f(int $0a);", "B", true),
        ("int b; int f(int $0a) { return a + b; }", "b", true),
        ("#define USE b\nint b; int f(int $0a) { return a + USE; }", "b", true),
    ] {
        let is_checked = match rename(source, new_name).1 {
            RenameFacts::Possible { renamed: Renamed::Local(local), .. } => {
                local.check != crate::protocol::names::LocalCheck::None
            }
            RenameFacts::Possible { renamed: Renamed::Shared { may_clash, .. }, .. } => may_clash,
            refused => panic!("{refused:?} in {source}"),
        };
        assert_eq!(is_checked, expected, "in {source}");
    }
}

#[test]
fn refusals_give_their_reason() {
    for (source, new_name, reason) in [
        ("int $0a;", "class", "`class` is a keyword"),
        ("int $0a;", "1st", "not an identifier"),
        ("int $0a;", "a", "the same"),
        ("$0int a;", "b", "no symbol"),
        ("#include <stdio.h>\nint a = $0puts(\"\");", "b", "system header"),
        ("#define F($0a) a + b", "b", "already has a `b`"),
        ("#define USE a\nint f(int $0a) { return USE; }", "b", "a macro produces a use of `a` at line 2"),
        ("struct S { void $0operator+(S); };", "b", "operator"),
    ] {
        let (_, facts) = rename(source, new_name);
        assert!(
            matches!(&facts, RenameFacts::Refused(given) if given.contains(reason)),
            "{facts:?} in {source}"
        );
    }
}

#[test]
fn a_constructor_stands_for_its_class() {
    let (_, facts) = rename("struct S { ~$0S(); };", "T");
    assert!(
        matches!(facts, RenameFacts::Possible { renamed: Renamed::Shared { symbol, .. }, .. } if symbol.kind.is_record())
    );
}
