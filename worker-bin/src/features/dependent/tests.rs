use crate::features::names::collect;
use crate::features::targets::meaning;
use crate::fixture::Fixture;
use crate::protocol::names::Roles;

/// Each caret is on a name that means the marked declaration.
#[track_caller]
fn check(source: &str) {
    let fixture = Fixture::new(source);
    let (file, main) = (fixture.parse(), fixture.main());
    let occurrences = collect(&file).occurrences;
    let symbol = occurrences.iter().find(|it| it.span == main.spans[0]).unwrap().symbol;
    for &caret in &main.carets {
        let context = &main.text[(caret as usize).saturating_sub(30)..caret as usize];
        let meant = meaning(&file, caret).and_then(|it| file.offset(it.declarations[0].location()));
        assert_eq!(meant, Some(main.spans[0].start), "after `{context}`");
        assert!(
            occurrences.iter().any(|it| it.span.start == caret && it.symbol == symbol),
            "after `{context}`"
        );
    }
}

const ITEM: &str = "template <class T> struct Item { int «id»; };\n";

#[test]
fn members_are_found_through_aliases_and_template_arguments() {
    check(&format!(
        "{ITEM}template <class T, class P = T*> struct Box {{
            using Pointer = P; T item; Pointer get(); template <class U> struct Other {{ U u; T t; }};
        }};
        template <class T> using Boxed = Box<Item<T>>;
        template <class T> void f(Boxed<T> box, typename Boxed<T>::Pointer p, Box<Boxed<T>> twice,
                typename Boxed<T>::template Other<Item<T>*> other) {{
            box.item.$0id; box.get()->$0id; p->$0id; (*p).$0id; p[0].$0id; twice.item.item.$0id;
            other.u->$0id; other.t.$0id; auto copy = box; auto& item = *copy.get(); item.$0id; (&item)->$0id;
            static_cast<const Item<T>&>(box).$0id; Item<T>().$0id;
        }}"
    ));
}

#[test]
fn members_are_found_through_standard_containers_and_pointers() {
    check(&format!(
        "#include <map>\n#include <memory>\n#include <optional>\n#include <vector>\n{ITEM}
        template <class T> struct List : std::vector<Item<T>> {{
            void f(std::map<T, Item<T>> map, std::unique_ptr<Item<T>> one, std::shared_ptr<Item<T>> shared,
                    std::optional<Item<T>> maybe) {{
                auto it = this->begin(); it->$0id; (*it++).$0id; this->front().$0id; (*this)[0].$0id;
                map.find(T())->second.$0id; map[T()].$0id; for (auto& entry : map) entry.second.$0id;
                one->$0id; one.get()->$0id; shared->$0id; (*shared).$0id; maybe->$0id; std::move(one)->$0id;
            }}
        }};"
    ));
}

#[test]
fn qualified_names_are_found_through_aliases_and_bases() {
    check(
        "template <class T> struct Base { enum class Kind { «first» }; };
        template <class T> struct Lexer : Base<T> { using Token = typename Base<T>::Kind; };
        template <class T> struct Parser : Base<T> {
            using Token = typename Lexer<T>::Token; using typename Base<T>::Kind;
            void f(Token token) noexcept(Token::$0first == Token()) {
                switch (token) { case Token::$0first: Kind::$0first; Lexer<
                    T>::Kind::$0first; }
            }
        };",
    );
    check(
        "template <class T> struct Base { int «size»(); };
        template <class T> struct Heir : Base<T> {
            using Parent = Base<T>; using Parent::$0size;
            int f(Heir other) { return $0size() + Parent::$0size() + this->Parent::$0size() + other.$0size(); }
        };",
    );
}

#[test]
fn a_constant_object_has_its_constant_methods() {
    check(
        "template <class T> struct A { T get(); T «get»() const; };
        template <class T> struct B : A<T> { A<T> a; void f(const A<T>* p) const { a.$0get(); p->$0get(); this->$0get(); } };",
    );
}

#[test]
fn a_default_argument_is_a_guess_that_rename_must_doubt() {
    let source = "struct Log { void «write»(); }; template <class L = Log> void f(L log) { log.$0write(); }";
    check(source);
    let fixture = Fixture::new(source);
    let mut occurrences = collect(&fixture.parse()).occurrences;
    occurrences.retain(|it| it.span.start == fixture.main().carets[0]);
    assert!(occurrences.iter().all(|it| it.roles.contains(Roles::DEPENDENT)));
    assert!(occurrences.iter().any(|it| it.roles.contains(Roles::UNRESOLVED)));
}

#[test]
fn endless_types_mean_nothing() {
    let fixture = Fixture::new(
        "template <class T> struct A : A<T*> { using Next = typename A<T*>::Next; A<T*> operator->(); };
        template <class T> void f(A<T> a, typename A<T>::Next next) { a.$0x; a->$0x; next.$0x; A<T>::Next::$0x; }",
    );
    let file = fixture.parse();
    assert!(fixture.main().carets.iter().all(|&caret| meaning(&file, caret).is_none()));
}
