use super::*;
use crate::fixture::{self, Fixture};
use crate::protocol::completion::{BLANK_END, BLANK_START, Pruning, SignatureJob, Traits};
use crate::protocol::input::ParseInput;
use crate::protocol::structure::{Part, Structure};
use crate::reduce::focus::Known;
use crate::syntax::site;

fn structure_of(fixture: &Fixture) -> Structure {
    let file = fixture.parse();
    crate::features::structure::collect(&file, &crate::features::diagnostics::collect(&file))
}

/// The job at `caret`, with every shortcut that the structure allows.
fn job_at(fixture: &Fixture, structure: &Structure, caret: u32) -> CompleteJob {
    let known = Known { text: &fixture.input.text, structure, diagnostics: &[] };
    let site = site::at(known.text.as_bytes(), 0, caret).unwrap();
    let (start, offers_locals) = (Span::at(site.start), matches!(site.lead, Lead::Plain | Lead::Case));
    let focus = known.focus_for_completion(start);
    CompleteJob {
        input: ParseInput { focus, ..fixture.input.clone() },
        site,
        initial: None,
        known: Vec::new(),
        pruning: known.pruning(start, site.start, |_| offers_locals),
        surroundings: known.surroundings(site.start, &[]).unwrap(),
    }
}

/// Everything that is offered at each caret.
fn offers(source: &str) -> Vec<Vec<Candidate>> {
    let (fixture, mut cache) = (Fixture::new(source), Cache::default());
    let structure = structure_of(&fixture);
    let at = |&caret: &u32| {
        let job = job_at(&fixture, &structure, caret);
        let Candidates { mut near, visible, scopes, .. } =
            fixture::run(|_| complete(&mut cache, &job)).0.unwrap();
        if let Some(visible) = visible {
            let offered = scopes.into_iter().filter(|scope| Some(scope.key) == visible.offered);
            near.extend(offered.flat_map(|scope| scope.names).filter(|it| visible.sorts.admit(it.kind)));
        }
        near
    };
    fixture.main().carets.iter().map(at).collect()
}

fn names(candidates: &[Candidate]) -> Vec<&str> {
    let mut names: Vec<_> = candidates.iter().map(|candidate| &*candidate.name).collect();
    names.sort();
    names.dedup();
    names
}

#[track_caller]
fn find<'a>(candidates: &'a [Candidate], name: &str) -> &'a Candidate {
    candidates
        .iter()
        .find(|it| &*it.name == name)
        .unwrap_or_else(|| panic!("no {name} in {:?}", names(candidates)))
}

fn inserted(candidate: &Candidate) -> String {
    let suffix = candidate.suffix.replace(BLANK_START, "«").replace(BLANK_END, "»");
    format!("{}{}{suffix}", candidate.prefix, candidate.name)
}

#[test]
fn members_are_those_that_can_be_used() {
    let found = offers(
        "struct Base { int inherited; virtual void run(); };
        class A : public Base {
            int secret;
        public:
            void run() override;
            /// Adds up.
            int add(int a, int b = 1) const;
            [[deprecated]] void old();
            void gone() = delete;
            bool operator==(const A &) const;
        };
        void f(A a, A *p) { a.$0; p.$0; }
        A object; object.$0",
    );
    assert_eq!(found[2], []);
    assert_eq!(names(&found[0]), ["add", "inherited", "old", "run"]);
    assert_eq!(found[0].len(), 4);
    let add = find(&found[0], "add");
    assert_eq!(inserted(add), "add(«int a»)");
    assert_eq!(
        (&*add.signature, &*add.ty, &*add.documentation),
        ("(int a, int b = 1) const", "int", "Adds up.")
    );
    assert_eq!(find(&found[0], "inherited").traits, Traits::INHERITED);
    assert_eq!(find(&found[0], "old").traits, Traits::DEPRECATED);
    assert_eq!(find(&found[1], "add").traits, Traits::OTHER_OPERATOR);
}

const LIBRARY: &str = "
//- lib.h
#define LIMIT 3
#define LIB_NAMESPACE_BEGIN namespace lib {
#define LIB_NAMESPACE_END }
/// Counts.
int global();
namespace lib { int inner; struct Box { void open(); static int count; }; namespace deep { int deepest; } }
namespace other { int apart; enum class Mode { Fast, Slow }; /** Joins. */ void join(int left, int right); }
";

#[test]
fn precompiled_names_follow_the_scope() {
    let found = offers(&format!(
        "//- main.cpp
        #include \"lib.h\"
        void a() {{ $0; }}
        namespace lib {{ void b() {{ using namespace other; $0; }} }}
        void lib::Box::open() {{ $0; }}
        LIB_NAMESPACE_BEGIN void c() {{ $0; }} LIB_NAMESPACE_END
        $0{LIBRARY}"
    ));
    let visible = |candidates: &Vec<Candidate>| {
        ["LIMIT", "global", "inner", "apart", "lib"].map(|name| u8::from(names(candidates).contains(&name)))
    };
    assert_eq!(
        found.iter().map(visible).collect::<Vec<_>>(),
        [[1, 1, 0, 0, 1], [1, 1, 1, 1, 1], [1, 1, 1, 0, 1], [1, 1, 1, 0, 1], [1, 0, 0, 0, 1]]
    );
    assert_eq!(&*find(&found[0], "global").documentation, "Counts.");
}

#[test]
fn a_precompiled_variable_template_is_offered() {
    let found = offers(
        "//- main.cpp\n#include \"lib.h\"\nvoid f() { $0; }\n//- lib.h\ntemplate <class T> constexpr T zero = 0;",
    );
    assert_eq!(find(&found[0], "zero").kind, CandidateKind::Symbol(SymbolKind::Variable));
    assert_eq!(find(&found[0], "static_cast").kind, CandidateKind::Pattern);
}

#[test]
fn a_qualifier_offers_its_own_members() {
    let found = offers(&format!(
        "//- main.cpp
        #include \"lib.h\"
        namespace lib {{ int own; }} namespace d = lib::deep;
        void f() {{ lib::$0; }} void g() {{ d::$0; }} void h() {{ other::Mode::$0; }}
        void lib::Box::open() {{ deep::$0; }} void i() {{ lib::Box::$0; }}{LIBRARY}"
    ));
    assert_eq!(names(&found[0]), ["Box", "deep", "inner", "own"]);
    assert_eq!(names(&found[1]), ["deepest"]);
    assert_eq!(names(&found[2]), ["Fast", "Slow"]);
    assert_eq!(names(&found[3]), ["deepest"]);
    find(&found[4], "count");
}

#[test]
fn locals_and_fitting_types_are_marked() {
    let found = offers("struct S {}; S shared; void f(S own, int number) { S copy = $0; }");
    assert_eq!(find(&found[0], "own").traits, Traits::LOCAL | Traits::FITS);
    assert_eq!(find(&found[0], "number").traits, Traits::LOCAL);
    assert_eq!(find(&found[0], "shared").traits, Traits::FITS);
}

#[test]
fn the_grammar_s_own_constructs_are_offered() {
    let found = offers(
        "enum class E { A, B }; struct P { int x, y, z; };
        struct Base { virtual int run(int times) const; };
        struct D : Base { $0 };
        void f(E e) { $0; }
        void g(E e) { switch (e) { case E::A: case $0 } }
        P p{.x = 1, .$0};
        void h() { goto $0; done:; } void i() { elsewhere:; }",
    );
    let run = found[0].iter().find(|it| it.kind == CandidateKind::Declarator).unwrap();
    assert_eq!(inserted(run), "int run(int times) const override");
    assert_eq!(inserted(find(&found[1], "while")), "while («condition») {\n«statements»\n}");
    assert_eq!(found[2].iter().map(inserted).collect::<Vec<_>>(), ["E::B", "E"]);
    assert_eq!(names(&found[3]), ["y", "z"]);
    assert_eq!(names(&found[4]), ["done"]);
}

#[test]
fn directives_complete_inside_the_preamble() {
    let found = offers(
        "//- main.c\n#inc$0lude \"sub/$0a.h\"\n#define OWN\n#ifdef $0X\n#endif\n#include \"$0sub/a.h\"\n\
        //- sub/a.h\n#define THEIRS\nint value;\n",
    );
    find(&found[0], "include");
    find(&found[0], "endif");
    assert_eq!(find(&found[1], "a.h\"").kind, CandidateKind::File);
    assert!(["OWN", "THEIRS"].iter().all(|name| names(&found[2]).contains(name)));
    assert!(!names(&found[2]).contains(&"value"));
    assert_eq!(find(&found[3], "sub/").kind, CandidateKind::Folder);
}

#[test]
fn dependent_objects_complete_through_the_primary_template() {
    let found = offers(
        "template <class T> struct Box { using Item = T; Item &operator[](int); Item &get(); void put(T); };
        template <class T, int N = 2> void f(Box<Box<T>> &boxes) { auto &box = boxes[N]; box.$0; }
        template <class T> struct Shelf { void g() { boxes[0].$0; } void h(); Box<Box<T>> boxes; };
        template <class T> void Shelf<T>::h() { boxes[0].$0; }",
    );
    found.iter().for_each(|found| assert_eq!(names(found), ["get", "put"]));
}

#[test]
fn dependent_objects_complete_through_defaults_and_bases() {
    let found = offers(
        "template <class T> struct Base { void get(); using Item = T; };
        template <class T> class List : public Base<T> { int secret; public: void put(T); };
        template <template <class> class Store = List, class L = List<char>> struct Shelf {
            void e(L &list) { list.$0; }
            using Items = Store<int>;
            void f(Items *items) { items->$0; }
            void g() { enum class Side { Left }; switch (0) { case Side::$0: ; } }
        };",
    );
    assert_eq!(
        found.iter().map(|it| names(it)).collect::<Vec<_>>(),
        [&["get", "put"][..], &["get", "put"], &["Left"]]
    );
}

#[test]
fn dependent_objects_complete_through_their_instantiations() {
    let found = offers(
        "template <class T> void one(T job) { job.$0cancel(); }
        template <class T> void two(T *job) { job->$0cancel(); }
        namespace { struct Job { void cancel(); int id; }; }
        struct Timer { void cancel(); void reset(); };
        void f(Job job, Timer timer) { one(job); two(&job); two(&timer); [](auto &it) { it.$0 }(timer); }",
    );
    assert_eq!(
        found.iter().map(|it| names(it)).collect::<Vec<_>>(),
        [&["cancel", "id"][..], &["cancel"], &["cancel", "reset"]]
    );
}

#[test]
fn line_ends_and_a_byte_order_mark_do_not_move_the_site() {
    for end in ["\n", "\r\n", "\r", "\n\r"] {
        let found =
            offers(&format!("\u{feff}struct A {{ int x; }};{end}{end}void f(A a) {{{end}\ta.$0;{end}}}"));
        assert_eq!(names(&found[0]), ["x"], "{end:?}");
    }
}

#[test]
fn a_variable_that_only_a_macro_uses_is_found_after_all() {
    let found = offers("#define SELF (*own)\nstruct A { int x; }; void f(A *a) { A *own = a; a++; SELF.$0 }");
    assert_eq!(names(&found[0]), ["x"]);
}

#[test]
fn parking_changes_no_result() {
    let fixture = Fixture::new(&format!(
        "//- main.cpp
        #include \"lib.h\"
        #define CHECK(a, b) do {{ if ((a) != (b)) return; }} while (0)
        struct A {{
            void early(A *p) {{ if (p) {{ CHECK(p->$0, 1); }} other::join(la$0ter, 2); run([&] {{ p->$0; }}); }}
            template <class F> void run(F);
            int later;
        }};
        void f(A a) {{
            for (lib::Box box;;) {{ a.run([&] {{ box.$0; }}); }}
        #if 1
            a.early($0);
        #endif
            CHECK(a.$0, 2);
        }}
        void g(A a, int n) {{
            A b = a;
            if (n) {{ lib::Box b; b.open(); b.$0; }} else {{ n++; b.$0; }}
            if (n) n--;
            else a.early(&b.$0);
        #if 1
            n++;
        #endif
            b.$0;
        }}{LIBRARY}"
    ));
    let structure = structure_of(&fixture);
    for &caret in &fixture.main().carets {
        let job = job_at(&fixture, &structure, caret);
        let help = SignatureJob {
            input: job.input.clone(),
            offset: caret,
            declared: Vec::new(),
            pruned: Vec::new(),
        };
        fixture::run(|_| {
            // Each job leaves a completion parked for the next.
            let (mut first, mut second) = (Cache::default(), Cache::default());
            let [cold, warm] = [(); 2].map(|()| complete(&mut first, &job).unwrap().near);
            assert_eq!(names(&cold), names(&warm), "{caret}");
            let (mut from_top, unfocused) = (
                Cache::default(),
                CompleteJob { input: fixture.input.clone(), pruning: Pruning::default(), ..job.clone() },
            );
            park(&mut from_top, &ParkJob(fixture.input.clone())).unwrap();
            assert_eq!(names(&cold), names(&complete(&mut from_top, &unfocused).unwrap().near), "{caret}");
            assert!(names(&cold).iter().any(|name| matches!(*name, "later" | "open" | "a")), "{caret}");
            assert_eq!(signatures(&mut second, &help), signatures(&mut first, &help), "{caret}");
        });
    }
}

/// The signatures at each caret, with the active parameter marked and the documentation behind.
fn helps(source: &str) -> Vec<String> {
    let (fixture, mut cache) = (Fixture::new(source), Cache::default());
    let structure = structure_of(&fixture);
    let known = Known { text: &fixture.input.text, structure: &structure, diagnostics: &[] };
    let at = |&offset: &u32| {
        let focus = known.focus_for_completion(Span::at(offset));
        let input = ParseInput { focus, ..fixture.input.clone() };
        let job = SignatureJob { input, offset, declared: Vec::new(), pruned: Vec::new() };
        let found = fixture::run(|_| signatures(&mut cache, &job)).0.unwrap().0;
        let marked = found.into_iter().map(|mut it| {
            if let Some(active) = it.active.map(|active| it.parameters[active as usize]) {
                it.label.replace_range(active.range(), &format!("«{}»", active.of(&it.label)));
            }
            format!("{} {}", it.label, it.documentation).trim_end().to_owned()
        });
        marked.collect::<Vec<_>>().join(" | ")
    };
    fixture.main().carets.iter().map(at).collect()
}

#[test]
fn signatures_mark_the_parameter_and_carry_comments() {
    let found = helps(&format!(
        "//- main.cpp
        #include \"lib.h\"
        struct A {{
            /// Sets one.
            void set(int a);
            /// Sets two.
            void set(int a, const char *b, int c = 0);
        }};
        struct P {{ int x, y; }};
        template <class T, int N> struct Array;
        int print(const char *format, ...);
        void a(A a) {{ a.set($0); }}
        void b(A a) {{ a.set(global(), \"te$0xt\"); }}
        void c() {{ global($0); }}
        void d() {{ other::join(1, LIM$0IT); }}
        void e() {{ P p{{1, $0}}; }}
        void f() {{ Array<int, $0> }}
        void g() {{ print(\"\", 1, $0); }}
        void h() {{ $0 }}{LIBRARY}"
    ));
    assert_eq!(
        found,
        [
            "set(«int a») -> void Sets one. | set(«int a», const char *b, int c = 0) -> void Sets two.",
            "set(int a, «const char *b», int c = 0) -> void Sets two.",
            "global() -> int Counts.",
            "join(int left, «int right») -> void Joins.",
            "P{int x, «int y»}",
            "Array<class T, «int N»> -> struct",
            "print(const char *format, «...») -> int",
            "",
        ]
    );
}

#[test]
fn templates_show_their_parameters_as_declared() {
    let found = helps(
        "//- main.cpp
        #include \"list.h\"
        void a(lib::List<int, 2> list) { list.add($0); }
        void b(lib::List<int, 2> list) { if (list.emplace(1, 2, $0)) {} }
        void c() { lib::make<char>(1, $0); }
        void d() { lib::List<int, 2> list($0); }
        void e(lib::Box<int> box) { box.at($0); }
//- list.h
namespace lib {
template <class T, int N> struct List {
    List(T first);
    List(const List &) = delete;
    /// Copies.
    void add(const T &item);
    /// Moves.
    void add(T &&item);
    template <class... Parts> T &emplace(int at, Parts &&...parts);
};
template <class T> struct Box { T &at(); const T &at() const; };
template <class T, class... Parts> T *make(Parts... parts);
}",
    );
    assert_eq!(
        found,
        [
            "add(«T &&item») -> void Moves. | add(«const T &item») -> void Copies.",
            "emplace(int at, «Parts &&parts...») -> T &",
            "make(«Parts parts...») -> T *",
            "List(«T first»)",
            "at() -> T & | at() -> const T &",
        ]
    );
}

#[test]
fn a_class_that_is_cut_short_has_no_signatures() {
    let found = helps("template <class T> struct Bag { T item; Bag(T t) : item(t) {$0}");
    assert_eq!(found, [""]);
}

#[test]
fn the_locals_of_pruned_statements_are_offered_as_clang_would() {
    let fixture = Fixture::new(
        "namespace n { template <class T> struct List { struct Item {}; Item first(); }; using Count = int; }
        struct A { int hidden; void f(int parameter); };
        void A::f(int parameter) {
            n::List<n::Count> list, *pointer = &list;
            const auto &item = list.first();
            auto lambda = [] {};
            int array[2], (*function)(int);
            /// Documented.
            long commented;
            [[deprecated]] int old;
            if (parameter) {
                char other_branch;
            } else {
                float hidden, array;
                parameter++;
                $0
            }
            $0
            for (int counter = 0;;) {
                if (parameter) {
                    double counter, commented;
                    parameter++;
                    $0
                }
            }
            int later;
        }",
    );
    let structure = structure_of(&fixture);
    for &caret in &fixture.main().carets {
        let job = job_at(&fixture, &structure, caret);
        assert!(job.pruning.locals.len() >= 5, "{:?}", job.pruning.locals);
        let whole = CompleteJob { pruning: Pruning::default(), ..job.clone() };
        let [pruned, whole] = [job, whole].map(|job| {
            let mut near = fixture::run(|_| complete(&mut Cache::default(), &job)).0.unwrap().near;
            near.retain(|it| matches!(it.kind, CandidateKind::Symbol(kind) if kind.is_variable()));
            near.sort_by_key(|it| (it.name.clone(), it.ty.clone()));
            near
        });
        assert_eq!(names(&pruned), names(&whole));
        pruned.iter().zip(&whole).for_each(|(pruned, whole)| assert_eq!(pruned, whole));
    }
}

#[test]
fn a_lambda_s_parameter_is_looked_into_once_while_the_lambda_is_typed() {
    let source = "//- main.cpp\n#include \"p.h\"\ntemplate <class F> void call(F f) { f(P()); }
            void g() { call([](const auto &p) { p.$0; }); }\n//- p.h\nstruct P { int age; }; struct Q { int other; };";
    let (fixture, mut cache) = (Fixture::new(source), Cache::default());
    let mut offered = |typed: &str| {
        let mut job = job_at(&fixture, &structure_of(&fixture), fixture.main().carets[0]);
        let (at, added) = (job.site.start - 2, typed.len() as u32);
        let mut text = job.input.text.to_string();
        text.insert_str(at as usize, typed);
        job.site = site::at(text.as_bytes(), 0, job.site.start + added).unwrap();
        job.input.text = text.into();
        let focus = job.input.focus.as_mut().unwrap();
        let Part::Body { end, .. } = &mut focus.part else { unreachable!() };
        (focus.region.end, *end) = (focus.region.end + added, *end + added);
        names(&fixture::run(|_| complete(&mut cache, &job)).0.unwrap().near).join(" ")
    };
    assert_eq!(offered(""), "age");
    // No instantiation gets past this, so only the kept answer can serve.
    assert_eq!(offered("p.age = 1; static_assert(false); int broken = ("), "age");
    assert_eq!(offered("{ Q p; "), "other");
}
