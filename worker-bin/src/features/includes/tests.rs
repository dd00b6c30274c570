use std::sync::Arc;

use crate::features::diagnostics;
use crate::fixture::{self, Fixture};
use crate::jobs::Worker;
use crate::parse;
use crate::protocol::analysis::{CompileJob, Compiled, ParseId};
use crate::protocol::changes::IncludePolicy;
use crate::protocol::diagnostic::{Diagnostic, Severity, Source};
use crate::protocol::input::{DocumentId, ParseInput};
use crate::protocol::job::TypedJob;
use crate::text::edits;

/// The marked spans must be the findings, and the file must compile after each of their fixes.
fn check_with(source: &str, include_policy: IncludePolicy) -> Vec<Diagnostic> {
    let fixture = Fixture::with_flags(source, &["-I.", "-isystem", "system"]);
    let job = CompileJob {
        document: DocumentId(0),
        parse: ParseId(0),
        input: fixture.input.clone(),
        include_policy,
        is_perishable: false,
    };
    let mut output = None;
    fixture::run(|context| Worker::default().run(&job.into(), context, |result| output = result.ok()));
    let Some(Compiled::Analysis(analysis)) = CompileJob::output(output.unwrap()) else {
        panic!("no analysis")
    };
    let (found, others): (Vec<_>, Vec<_>) =
        analysis.diagnostics.into_iter().partition(|it| it.source == Source::Includes);
    assert!(others.iter().all(|it| it.severity != Severity::Error), "{others:?}");
    let main = fixture.main();
    let flagged: Vec<_> = found.iter().map(|it| it.span.of(&main.text)).collect();
    assert_eq!(flagged, main.spans.iter().map(|span| span.of(&main.text)).collect::<Vec<_>>());
    let mut fixes: Vec<_> = found.iter().flat_map(|it| &it.fixes).collect();
    fixes.sort_by_key(|fix| &fix.title);
    fixes.dedup();
    for fix in fixes {
        let text = Arc::from(edits::apply(&main.text, &fix.edits).0);
        let fixed =
            parse::parse(&ParseInput::new(main.path.clone(), text, fixture.input.command.clone())).unwrap();
        assert!(
            diagnostics::collect(&fixed).iter().all(|it| it.severity != Severity::Error),
            "{}",
            fixed.text()
        );
    }
    found
}

fn check(source: &str) -> Vec<Diagnostic> {
    check_with(source, IncludePolicy { unused: true, ..IncludePolicy::default() })
}

#[test]
fn unused_includes_go_singly_or_together() {
    let found = check(
        "//- main.c\n\u{feff}«#include \"a.h\"» /* one\r\n two */\r\n#include \"b.h\"\r\n«#include <ctype.h>»\r\n#include <stddef.h>\r\n\
         size_t f(void) { return B; }\r\n//- a.h\n#pragma once\nint a(void);\n//- b.h\n#pragma once\n#define B 1\n",
    );
    let titles: Vec<_> = found[0].fixes.iter().map(|fix| &fix.title).collect();
    assert_eq!(titles, ["remove #include directive", "remove all unused includes"]);
    assert_eq!(found[0].message, "included header a.h is not used directly");
}

#[test]
fn one_of_two_ways_to_a_needed_header_stays() {
    check(
        "//- main.c\n«#include \"kit.h\"»\n#include \"other.h\"\nint run(void) { return start(); }
         //- kit.h\n#pragma once\nint kit(void);\n#include \"core.h\"\n//- other.h\n#pragma once\nint other(void);\n#include \"core.h\"
         //- core.h\n#pragma once\nint start(void);\n",
    );
}

#[test]
fn an_umbrella_header_provides_what_it_includes() {
    check_with(
        "//- main.c\n#include \"kit.h\"\n#include \"more.h\"\nint run(void) { return start() + more(); }
         //- kit.h\n#pragma once\n#include \"core.h\"\n//- more.h\n#pragma once\n#include \"core.h\"\nint more(void);
         //- core.h\n#pragma once\nint start(void);\n",
        IncludePolicy { unused: true, missing: true, ..IncludePolicy::default() },
    );
}

#[test]
fn an_include_that_a_later_header_needs_stays() {
    check(
        "//- main.cpp\n#include \"base.h\"\n#include \"config.h\"\n#include \"inline.h\"\n#include \"user.h\"\n#include <lib.h>
         int f() { return use(1) + extra(); }
         //- base.h\n#pragma once\nusing Id = int;\n//- config.h\n#pragma once\n#define WITH_EXTRA
         //- inline.h\n#pragma once\nint help();\n//- user.h\n#pragma once\ninline int use(Id) { return help(); }
         //- system/lib.h\n#include <part.h>\n//- system/part.h\n#ifdef WITH_EXTRA\nint extra();\n#endif\n",
    );
}

#[test]
fn what_is_needed_without_being_named_stays() {
    check(
        "//- main.cpp\n#include \"api.h\"\n#include \"derived.h\"\n#include \"trait.h\"\n#include \"ops.h\"\n#include \"skipped.h\"
         «#include \"own_ops.h\"»
         Base *f() { return same(Base()) + size<Base>() ? make() : nullptr; }\n#if 0\nint x = later();\n#endif
         //- api.h\n#pragma once\nstruct Base {}; struct Derived; Derived *make();
         template <class T> struct Trait; template <class T> int size() { return Trait<T>::size; }
         template <class T> bool same(T t) { return t == t; }
         //- derived.h\n#pragma once\n#include \"api.h\"\nstruct Derived : Base {};
         //- trait.h\n#pragma once\n#include \"api.h\"\ntemplate <> struct Trait<Base> { enum { size }; };
         //- ops.h\n#pragma once\n#include \"api.h\"\nbool operator==(Base, Base);
         //- own_ops.h\n#pragma once\nstruct Own {}; bool operator==(const Own &, const Own &);
         //- skipped.h\n#pragma once\nint later();\n",
    );
}

#[test]
fn pragmas_guards_and_the_policy_exempt_headers() {
    let source = "//- main.c\n#include \"main.h\"\n#include \"a.h\" // IWYU pragma: keep\n// IWYU pragma: begin_keep\n#include \"b.h\"
        // IWYU pragma: end_keep\n#include \"always.h\"\n#include \"table.inc\"\n#include \"facade.h\"\n#include \"part.h\"
        #include \"ignored.h\"\n«#include <c.h>»\nint f(void) { return part(); }
        //- main.h\n#pragma once\n//- a.h\n#pragma once\n//- b.h\n#pragma once\n//- c.h\n#pragma once\n//- ignored.h\n#pragma once
        //- always.h\n#pragma once\n// IWYU pragma: always_keep\n//- table.inc\nint table;
        //- facade.h\n#pragma once\n#include \"part.h\" // IWYU pragma: export\n//- part.h\n#pragma once\nint part(void);\n";
    let policy =
        IncludePolicy { unused: true, ignored: vec!["ignored\\.h$".into()], ..IncludePolicy::default() };
    check_with(source, IncludePolicy { angled: true, ..policy.clone() });
    check_with(&source.replace(['«', '»'], ""), policy);
}

#[test]
fn standard_headers_are_judged_by_the_standards_names() {
    check(
        "#include <utility>\n«#include <cstring>»\n#include <cstdlib>\nstd::pair<int, int> a{mkstemp(0), 1};\n",
    );
}

#[test]
fn missing_includes_name_the_public_header() {
    let found = check_with(
        "//- main.cpp\n«#include \"unused.h\"»\n#include \"all.h\"\n«size_t» a = «one»() + one() + «two»() + all();
         //- all.h\n#pragma once\n#include <stddef.h>\n#include \"one.h\"\n#include \"public.h\"\nint all();
         //- one.h\n#pragma once\nint one();\n//- public.h\n#pragma once\n#include \"private.h\"\n//- unused.h\n#pragma once
         //- private.h\n#pragma once\n// IWYU pragma: private, include \"public.h\"\nint two();\n",
        IncludePolicy { unused: true, missing: true, ..IncludePolicy::default() },
    );
    let titles: Vec<_> = found[3].fixes.iter().map(|fix| &fix.title).collect();
    assert_eq!(titles, ["#include \"public.h\"", "add all missing includes", "fix all includes"]);
    assert_eq!(found[2].fixes[0].title, "#include \"one.h\"");
}
