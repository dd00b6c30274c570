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
    ] {
        let (fixture, facts) = rename(source, "fresh");
        let RenameFacts::Possible { renamed: Renamed::Local(edits), .. } = facts else {
            panic!("{facts:?} in {source}")
        };
        assert_eq!(edits, fixture.main().spans, "in {source}");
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
        ("#include <stdio.h>\nint $0a;", "puts", "`puts` is already declared"),
        ("//- a.c\n#include <stdio.h>\nint $0a;", "puts", "`puts` is already declared"),
        ("#include <stdio.h>\nvoid f(int $0a);", "EOF", "`EOF` is a macro"),
        ("void f(int $0a);\n#include <stdio.h>", "EOF", "`EOF` is a macro"),
        ("#define B\n#include <stdio.h>\nvoid f(int $0a);", "B", "`B` is a macro"),
        ("namespace n { int $0a, b; }", "b", "`n::b` is already declared"),
        ("struct B { int b; }; struct D : B { int $0a; };", "b", "already declared in `D`"),
        ("int b; int f(int $0a) { return a + b; }", "b", "already used at line 1"),
        ("void f(int b) { int $0a; }", "b", "already used"),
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
        matches!(facts, RenameFacts::Possible { renamed: Renamed::Shared(symbol), .. } if symbol.kind.is_record())
    );
}
