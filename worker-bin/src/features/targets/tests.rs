use super::*;
use crate::fixture::Fixture;

/// Each caret leads to the marked span of the same number.
#[track_caller]
fn check(question: TargetsQuery, source: &str) {
    let fixture = Fixture::new(source);
    let (file, main) = (fixture.parse(), fixture.main());
    let found: Vec<_> = (main.carets.iter())
        .map(|&caret| query(&file, Span::at(caret), &question).into_iter().next())
        .map(|target| target.and_then(|it| it.definition.or(it.declaration)))
        .collect();
    let marked = main.spans.iter().chain(std::iter::repeat(&main.spans[main.spans.len() - 1]));
    let expected: Vec<_> = marked.take(found.len()).map(|&span| Some(Location::Here(span))).collect();
    assert_eq!(found, expected, "in {}", main.text);
}

fn check_meanings(sources: &[&str]) {
    sources.iter().for_each(|source| check(TargetsQuery::Meaning, source));
}

#[test]
fn operators_and_constructors() {
    check_meanings(&[
        "struct S { S «operator»+(S); int «operator»[](int); int «operator»()(); }; void f(S s) { s $0+ s; s $0[1]; s $0(); }",
        "int «operator»\"\"_u(unsigned long long); int a = $01_u;",
        "struct «S» { «S»(int); «~S»(); }; void f(S* p) { $0S(1); new S $0(1); p->$0~S(); }",
        "template <class T> struct «W» { W(T); }; $0W w(1);",
    ]);
}

#[test]
fn keywords() {
    check_meanings(&[
        "struct «S» { S* f() { $0auto* p = $0this; $0decltype(p) q = p; return q; } };",
        "struct B { virtual void «f»(); }; struct D : B { void f() $0override; };",
    ]);
}

#[test]
fn dependent_names() {
    check_meanings(&[
        "template <class T> struct B { void «m»(); static int «s»; using «Y» = T; };
        template <class T> void f(B<T> b) { b.$0m(); B<T>::$0s; typename B<T>::$0Y y; }",
        "template <class T> struct A { T* «get»(); T* get() const; void «run»(); };
template <class T> struct P { T* operator->(); };
template <class T> void f(A<T> all[2], P<A<T>> p) { all[0].$0get(); auto q = p; q->$0run(); }",
        "template <class «T»> void f(int) noexcept(sizeof($0T) > 1);",
        "void «g»(int); template <class T> void f(T t) { $0g(t); }",
        "struct A { int «n»; }; template <class T> int f(T t) { return t.$0n; } int a = f(A());",
        "template <class T> concept «C» = true; template <$0C T> requires $0C<T> void f($0C auto);",
        "template <class T> int «v» = 1; int a = $0v<int>;",
    ]);
}

#[test]
fn macros_and_local_names() {
    check_meanings(&[
        "#define «A» 1\n#include <stddef.h>\n#define B $0A\n#if $0A\n#endif\nint a = A$0;\n#undef $0A\n",
        "#define ID(x) x\nint «a»; int b = ID(\n$0a);",
        "#define «$0UNUSED» 1\n#undef $0UNUSED\n",
        "void f() { «out»: goto $0out; }",
        "struct S { int «a»; S() : $0a(1) {} }; int b = __builtin_offsetof(S, $0a);",
        "void f() { [«n» = 1] { return $0n; }; }",
        "namespace N { void «f»(); enum class «E» { e }; } using N::$0f; using enum N::$0E;",
        "struct «B» {}; struct M { int «mu»; }; struct S { M* m; alignas($0B) char a __attribute__((guarded_by(m->$0mu))); };",
    ]);
}

#[test]
fn an_undeduced_auto_has_no_type() {
    let fixture = Fixture::new("template <class T> void f(T t) { auto $0u = t; }");
    assert!(query(&fixture.parse(), fixture.main().at(), &TargetsQuery::Type).is_empty());
}

#[test]
fn a_word_in_a_comment_means_nothing() {
    let fixture = Fixture::new("template <class T> void f(T t) { /*\n $0T\n */ }\n");
    assert!(meaning(&fixture.parse(), fixture.main().at().start).is_none());
}

#[test]
fn a_name_with_arguments_leads_to_the_specialisation_that_they_choose() {
    check_meanings(&[
        "template <class T> struct «S» { T t; }; template <class T> struct «S»<T*> { static int n; };
        $0S<int> a; $0S<int*> b; int c = $0S<char*>::n; struct D : $0S<long*> {};",
    ]);
}

#[test]
fn types() {
    check(
        TargetsQuery::Type,
        "struct «S» {}; S* $0make(); S $0many[2]; auto& $0r = *$0make(); using $0P = S*;",
    );
    check(TargetsQuery::Type, "struct «S» {}; template <class T> struct my_ptr {}; my_ptr<S> $0p;");
}

#[test]
fn aliases_through_using_declarations_and_as_dependent_qualifiers() {
    check_meanings(&[
        "namespace n { typedef int «I»; } namespace m { using n::I; void f() { $0I i; } }",
        "namespace n { template <class> struct B { static B make(); }; using «J» = B<int>; } using n::J; $0J j = $0J::make();",
        "template <class T> struct P { using «kind» = typename T::kind; bool f(int k) { return k == $0kind::first; } };",
    ]);
}

#[test]
fn a_member_of_an_unknown_class_leads_to_its_qualifier_or_members_of_that_name() {
    check_meanings(&[
        "template <class «T»> void f() { typename T::$0type t; T::template $0make<int>(); }",
        "int run; struct A { int run; }; struct B { void «run»(); }; template <class T> void f(T t) { t.$0run(); }",
    ]);
}

#[test]
fn a_name_in_a_macros_body_is_declared_there() {
    let fixture = Fixture::new("#define FIELDS int «id»;\nstruct S { FIELDS }; int n = S().$0id;");
    let targets = query(&fixture.parse(), fixture.main().at(), &TargetsQuery::Meaning);
    let Some(Location::Here(found)) = targets[0].definition else { panic!("{targets:?}") };
    // Older versions of libclang know only where the macro is used.
    let is_old = crate::fixture::run(|context| context.installation.major < 19).0;
    assert!(found == fixture.main().spans[0] || is_old && found.of(&fixture.main().text) == "FIELDS");
}

#[test]
fn names_in_precompiled_headers_are_found_by_their_spelling() {
    let fixture = Fixture::new(
        "//- main.cpp\n#include \"a.h\"\nn::$0Id id; template <class T> void f(T t) { t.$0size; } void g(const $0Box<bool>&);
        //- a.h\ntypedef int «Id»; namespace n { using ::Id; } struct A { int «size»; };
        template <class T> struct Box { T t; }; template <> struct «Box»<bool> { int bits; };",
    );
    let (file, header) = (fixture.parse(), &fixture.files[1]);
    let expected = file.unit.file(&header.path).unwrap();
    for (&caret, &span) in fixture.main().carets.iter().zip(&header.spans) {
        let found = query(&file, Span::at(caret), &TargetsQuery::Meaning).remove(0);
        assert_eq!(found.definition, Some(file.location(expected, span)));
    }
}

#[test]
fn a_member_of_an_unknown_class_may_be_the_librarys() {
    let fixture = Fixture::new("#include <utility>\ntemplate <class T> void f(T t) { t.$0second; }");
    let targets = query(&fixture.parse(), fixture.main().at(), &TargetsQuery::Meaning);
    assert!(targets.iter().any(|it| it.symbol.scope == "std::pair::"), "{targets:?}");
}

#[test]
fn a_namespace_in_an_exception_specification_is_found() {
    let fixture = Fixture::new(
        "//- main.cpp\n#include \"a.h\"\ntemplate <class T> void f() noexcept($0n::Safe<T>::value);
        //- a.h\nnamespace n { template <class T> struct Safe { static const bool value = true; }; }",
    );
    let file = fixture.parse();
    let meant = meaning(&file, fixture.main().at().start).unwrap().declarations[0];
    assert_eq!((meant.kind(), &*meant.spelling()), (Kind::Namespace, "n"));
}
