//! Keeps a bug in one feature from costing a file the others.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::parse::ParsedFile;
use crate::protocol::diagnostic::{Diagnostic, Severity, Source};
use crate::text::Span;

/// What the user is told of each feature that failed on a file.
#[derive(Default)]
pub struct Failures(Vec<String>);

impl Failures {
    /// Runs one feature with a budget of its own. `None` if it panics, as it does when the budget is spent.
    pub fn isolate<T>(
        &mut self,
        feature: &str,
        file: &ParsedFile,
        collect: impl FnOnce(&ParsedFile) -> T,
    ) -> Option<T> {
        file.unit.renew_budget();
        let note = |panic: Box<dyn Any + Send>| {
            let failure =
                format!("cofferd has a bug, so this file has no {feature}: {}", message_of(&*panic));
            log::error!("{}: {failure}", file.path().display());
            self.0.push(failure);
        };
        catch_unwind(AssertUnwindSafe(|| collect(file))).map_err(note).ok()
    }

    pub fn first(&self) -> Option<&str> {
        self.0.first().map(String::as_str)
    }

    pub fn into_diagnostics(self) -> impl Iterator<Item = Diagnostic> {
        self.0
            .into_iter()
            .map(|failure| Diagnostic::new(Span::at(0), Severity::Warning, Source::Server, failure))
    }
}

pub fn message_of(panic: &dyn Any) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("it panicked")
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;
    use crate::clang::{Cursor, Visit};
    use crate::features::outline;
    use crate::fixture::Fixture;

    /// Runs a faulty feature on a job's thread, and then a sound one. Returns what the user is told.
    fn told_of(faulty: fn(Cursor)) -> String {
        let job = move || {
            let (file, mut failures) = (Fixture::new("struct A { A *next; };").parse(), Failures::default());
            assert!(failures.isolate("hints", &file, |file| faulty(file.top_level()[0])).is_none());
            assert_eq!(failures.isolate("outline", &file, outline::collect).unwrap()[0].name, "A");
            failures.into_diagnostics().map(|it| it.message).collect()
        };
        crate::clang::budget::thread().spawn(job).unwrap().join().unwrap()
    }

    #[test]
    fn an_endless_loop_costs_one_feature() {
        let told = told_of(|class| _ = std::iter::successors(class.ty(), |ty| Some(ty.canonical())).count());
        assert_eq!(
            told,
            "cofferd has a bug, so this file has no hints: a walk through the AST took too many steps"
        );
    }

    #[test]
    fn endless_recursion_through_libclang_costs_one_feature() {
        fn follow(cursor: Cursor) {
            cursor.walk(|child, _| {
                follow(black_box(child.referenced().unwrap()));
                Visit::Skip
            });
        }
        assert!(told_of(follow).ends_with("no hints: a walk through the AST went too deep"));
    }

    #[test]
    fn a_panic_costs_one_feature() {
        assert!(told_of(|class| _ = class.children()[9]).contains("no hints: index out of bounds"));
    }
}
