use super::*;
use crate::fixture::Fixture;

/// The marked spans are the occurrences of the symbol at the caret.
#[track_caller]
fn check_occurrences(source: &str) -> Vec<Roles> {
    let fixture = Fixture::new(source);
    let (main, names) = (fixture.main(), collect(&fixture.parse()));
    let at =
        names.occurrences.iter().find(|it| it.span.contains(main.carets[0])).expect("a name at the caret");
    let found: Vec<_> = names.occurrences.iter().filter(|it| it.symbol == at.symbol).collect();
    assert_eq!(found.iter().map(|it| it.span).collect::<Vec<_>>(), main.spans, "in {}", main.text);
    found.iter().map(|it| it.roles).collect()
}

fn token_list(source: &str) -> String {
    let fixture = Fixture::new(source);
    let mut tokens = collect(&fixture.parse()).tokens;
    tokens.retain(|it| !matches!(it.ty, TokenType::Operator | TokenType::Bracket));
    let shown = tokens.iter().map(|token| format!("{}:{:?}", token.span.of(&fixture.main().text), token.ty));
    shown.collect::<Vec<_>>().join(" ")
}

fn id_of(source: &str, name: &str) -> SymbolId {
    collect(&Fixture::new(source).parse()).symbols.iter().find(|it| it.name == name).unwrap().id
}

#[test]
fn a_class_is_named_by_its_special_members_and_specialisations() {
    check_occurrences(
        "template <class T> struct «$0Box» { «Box»(); ~«Box»(); «Box»* next; };
        template <class T> «Box»<T>::~«Box»() {}
        template <> struct «Box»<char> {};
        template <class T> struct «Box»<T*> {};
        template struct «Box»<long>;
        template <class T> void make(); template <> void make<«Box»<int>>() {}
        struct Heir : «Box»<int> { using «Box»<int>::«Box»; };
        void use(«Box»<int>* box) noexcept(sizeof(«Box»<int>)) { box->~«Box»(); new «Box»<int>(); }",
    );
}

#[test]
fn the_arguments_of_a_macro_that_declares_something_are_no_operands_of_its_attribute() {
    check_occurrences(
        "#define READ(x) ({ extern void fail() __attribute__((error(\"size\"))); x; })
        struct «$0node» { int n; };
        int f(struct «node»* node) { return READ(node->n); }",
    );
}

#[test]
fn a_specialisation_has_its_own_parameters_and_members() {
    check_occurrences(
        "template <class «$0T»> struct S { «T» t; }; template <class T> struct S<T*> { T t; };",
    );
    check_occurrences(
        "template <class T> struct S { int n; }; template <class T> struct S<T*> { int «$0n»; }; template struct S<char*>;
        int a = S<int>().n + S<int*>().«n» + S<char*>().«n»;",
    );
}

#[test]
fn members_of_instantiations_are_those_of_the_template() {
    check_occurrences(
        "template <class T> struct Box { T «$0item»; T get() { return this->«item»; } };
        template <> struct Box<char> { int item; };
        template <class T> T peek(Box<T> box) { return box.«item»; }
        int a = Box<int>{.«item» = 1}.«item», b = Box<char>().item;",
    );
    check_occurrences(
        "template <class T> struct Box { template <class U> void «$0put»(U); void put(); };
        template <class T> template <class U> void Box<T>::«put»(U) {}
        void use() { Box<int>().«put»(1); Box<char>().«put»('c'); Box<int>().put(); }",
    );
}

#[test]
fn uses_are_found_through_instantiations_and_forwarding() {
    let roles = check_occurrences(
        "struct Door { void «$0lock»(); };
        template <class T> void secure(T& thing) { thing.«lock»(); }
        void night(Door door) { secure(door); }",
    );
    assert_eq!(roles[1], Roles::CALL | Roles::DEPENDENT);
    check_occurrences(
        "#include <memory>
        #include <vector>
        struct Door { «$0Door»(int id); Door(const char* name); };
        void night(std::vector<Door> doors) {
            std::«make_unique»<Door>(1); std::make_unique<Door>(\"back\"); doors.«emplace_back»(2); Door «door»(3);
        }",
    );
}

#[test]
fn a_using_declaration_names_what_its_class_overrides() {
    check_occurrences(
        "struct B { virtual void «$0f»(); }; struct D : B { using B::«f»; void f() override; };",
    );
}

#[test]
fn a_using_declaration_stands_for_a_member_of_an_unknown_base() {
    let roles = check_occurrences(
        "template <class B> struct D : B { using B::«size»; int f() { return «$0size»() + this->«size»(); } };",
    );
    assert!(roles.iter().all(|it| it.contains(Roles::DEPENDENT)));
}

#[test]
fn a_dependent_operator_is_no_use_of_a_visible_one() {
    check_occurrences(
        "struct S {}; S «$0operator<<»(S, int); template <class T> T f(T t) { S() «<<» 1; return t << 1; }",
    );
}

#[test]
fn overloads_differ_by_their_constraints() {
    check_occurrences(
        "template <class T> concept Small = sizeof(T) == 1;
        template <class T> requires Small<T> void «$0f»(T);
        template <class T> requires (!Small<T>) void f(T);
        template <class U> requires Small<U> void «f»(U) {}
        void use() { «f»('c'); f(1); }",
    );
}

#[test]
fn locals_labels_and_macros_have_occurrences() {
    check_occurrences("void f(int x) { { int «$0x»; «x» = 1; [«x»] { return «x»; }; } x = 2; }");
    check_occurrences("struct P { int a, b; }; int f() { auto [«$0a», b] = P(); return «a»; }");
    check_occurrences("void f() { goto «$0out»; «out»:; } void g() { out:; }");
    check_occurrences("void f() { switch (int «$0n» = 1; «n») {} }");
    check_occurrences("#define «$0N» 1\n#define M «N»\n#ifdef «N»\nint a = «N»;\n#endif\n#undef «N»\n");
}

#[test]
fn reads_writes_and_macro_bodies_are_told_apart() {
    let roles = check_occurrences(
        "#define BUMP n++\nint «$0n»; void f(int* p) { «n» = 1; «n» += 2; ++«n»; *p = «n»; p[«n»] = -«n»; «BUMP»; }",
    );
    let (read, write) = (Roles::READ, Roles::WRITE);
    let defined = Roles::DECLARATION | Roles::DEFINITION;
    assert_eq!(roles, [defined, write, read | write, read | write, read, read, read, read | Roles::IN_MACRO]);
}

#[test]
fn occurrences_know_what_they_are_written_in() {
    let fixture = Fixture::new(
        "int g(); struct S { S copy(); int «a»; int f() { return [] { return «g»(); }(); } }; int v = «g»();",
    );
    let names = collect(&fixture.parse());
    let marked = names.occurrences.iter().filter(|it| fixture.main().spans.contains(&it.span));
    let containers =
        marked.map(|it| &names.symbols.iter().find(|symbol| Some(symbol.id) == it.container).unwrap().name);
    assert_eq!(containers.collect::<Vec<_>>(), ["S", "f", "v"]);
}

#[test]
fn exported_declarations_are_seen() {
    check_occurrences(
        "export module m;\nexport namespace n { int «$0f»(int a) { return «f»(a); } }\nint b = n::«f»(1);",
    );
}

#[test]
fn tokens_have_the_kinds_of_their_symbols() {
    assert_eq!(
        token_list(
            "#define ONE 1
            namespace n { enum E { e }; struct B { virtual void v(); static int s; }; using Id = int; }
            struct D : n::B { void v() override { auto b = B(); n::Id i = s + ONE; } };
            template <class T> void f(T t) { typename T::Part p; t.run(); }"
        ),
        "ONE:Macro n:Namespace E:Enum e:EnumConstant B:Class v:Method s:StaticField Id:Primitive \
        D:Class n:Namespace B:Class v:Method override:Modifier auto:Class b:LocalVariable B:Class n:Namespace \
        Id:Primitive i:LocalVariable s:StaticField ONE:Macro T:TemplateParameter f:Function T:TemplateParameter \
        t:Parameter T:TemplateParameter Part:Type p:LocalVariable t:Parameter run:Unknown"
    );
}

#[track_caller]
fn check_tokens(ty: TokenType, source: &str) {
    let fixture = Fixture::new(source);
    let (text, tokens) = (&fixture.main().text, collect(&fixture.parse()).tokens);
    let found: Vec<_> =
        tokens.iter().filter(|it| it.ty == ty).map(|it| (it.span, it.span.of(text))).collect();
    assert_eq!(found, fixture.main().spans.iter().map(|&it| (it, it.of(text))).collect::<Vec<_>>());
}

#[test]
fn operators_are_told_from_declarators() {
    check_tokens(
        TokenType::Operator,
        "#define SUM 1 + 2\n#define PAIR(a, b) a, b\nstruct S { int n; int operator«[]»(int); };
        int f(int* p, int& a, S s) { int b = «*»p«++» «*» /* twice */ «-»a, c = SUM; b «>>=» a «>>» s.n «<» SUM;
        PAIR(a «=» 1, «++»b); «delete» «new» int; return a «&&» «!»b «?» s«[»0«]» «:» («&»c«,» 1); }",
    );
}

#[test]
fn angle_brackets_are_told_from_comparisons() {
    check_tokens(
        TokenType::Bracket,
        "template «<»class T, bool B = (1 > 0)«>» struct V { bool operator<(V); };
        template «<»class T«>» bool f(V«<»V«<»T«>»«>» v, int a) { v.template g«<»T«>»(); return a < static_cast«<»int«>»(1) || a > 2; }",
    );
}

#[test]
fn tokens_have_modifiers() {
    let fixture = Fixture::new(
        "void g(int&, int*, const int&); void f(int a) { static const int b = 1; g(«a», &«a», «b»); }",
    );
    let tokens = collect(&fixture.parse()).tokens;
    let marked = tokens.iter().filter(|it| fixture.main().spans.contains(&it.span));
    assert_eq!(
        marked.map(|it| it.modifiers - Modifiers::FUNCTION_SCOPE).collect::<Vec<_>>(),
        [
            Modifiers::USED_AS_MUTABLE_REFERENCE,
            Modifiers::USED_AS_MUTABLE_POINTER,
            Modifiers::STATIC | Modifiers::READONLY
        ]
    );
}

#[test]
fn shared_symbols_keep_their_ids_and_file_local_ones_differ() {
    let source = "struct S { struct { int x; } in; void m(); }; static void hidden(); void shown();";
    let moved = format!("int before;\n{source}");
    for name in ["m", "in", "shown"] {
        assert_eq!(id_of(source, name), id_of(&moved, name), "{name}");
    }
    assert_eq!(id_of(source, "x"), id_of(&moved, "x"));
    let [one, other] = ["a", "b"].map(|folder| format!("//- {folder}/unit.cpp\n{source}"));
    assert_ne!(id_of(&one, "hidden"), id_of(&other, "hidden"));
    assert_eq!(id_of("//- a.c\nvoid f(int);", "f"), id_of("extern \"C\" void f(int);", "f"));
}

#[test]
fn a_unit_gives_the_accepted_files_with_the_ids_of_an_open_file() {
    let mut fixture = Fixture::new(
        "//- main.cpp
        #define LIMIT 2
        #include \"a.h\"
        #include \"b.h\"
        int use(int n) { return add(n, LIMIT) + Heir().f(); }
        //- a.h
        /// Adds.
        inline int add(int left, int right) { return left + right; }
        //- b.h
        struct Base { virtual int f(); }; struct Heir : Base { int f() override; };",
    );
    let open = collect(&fixture.parse());
    fixture.input.base = None;
    let parsed = fixture.parse();
    let files = of_unit(&parsed.unit, &mut |file| !file.name().ends_with("b.h"), &|| false).unwrap();
    let file = |name: &str| files.iter().find(|it| it.file.name().ends_with(name));
    assert!(file("b.h").is_none());
    let [add] = &file("a.h").unwrap().symbols[..] else { panic!("locals are left out") };
    let details = add.details.as_ref().unwrap();
    assert_eq!(
        (details.parameters.as_ref().unwrap().join(", "), &*details.documentation),
        ("int left, int right".into(), "Adds.")
    );
    let indexed = &file("main.cpp").unwrap().symbols;
    assert!(open.symbols.iter().all(|symbol| indexed.iter().any(|it| it.id == symbol.id)));
    assert!(of_unit(&parsed.unit, &mut |_| true, &|| true).is_none());
}

#[test]
fn words_without_a_meaning_are_recorded() {
    let fixture = Fixture::new(
        "#define DROP(x)\n#define CALL(x) x.«run»()\n#if 0\nint «gone»;\n#endif\n#if defined «OLD»\nint «old»;\n#endif
        [[nodiscard]] int f(int n) { DROP(«n»); return n; }
        template <class T> void g(T t) { t.«run»(); }",
    );
    let occurrences = collect(&fixture.parse()).occurrences;
    let unresolved = occurrences.iter().filter(|it| it.roles.contains(Roles::UNRESOLVED));
    assert_eq!(unresolved.map(|it| it.span).collect::<Vec<_>>(), fixture.main().spans);
}
