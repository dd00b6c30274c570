//! Checks a file as its compiler would, for a terminal.

use crate::clang::diagnostics::Report;
use crate::clang::{Invocation, Purpose, Unit};
use crate::protocol::check::{CheckJob, Checked, Level, Message};
use crate::protocol::diagnostic::Severity;
use crate::protocol::job::JobError;
use crate::protocol::text::{Encoding, Point, Span};

pub fn check(job: &CheckJob) -> Result<Checked, JobError> {
    let unit = Unit::parse(&Invocation::new(&job.command, &job.path, Purpose::Analysis))?;
    // The driver's complaints, about flags that only another compiler knows, have neither place nor category.
    let is_about_code =
        |report: &Report| report.location().place().is_some() || !report.category().is_empty();
    let messages = unit.reports().filter(is_about_code).filter_map(|report| message(&unit, job, report));
    Ok(Checked { messages: messages.collect() })
}

fn message<'u>(unit: &'u Unit, job: &CheckJob, report: Report<'u>) -> Option<Message> {
    let range = report.location().place().map(|place| unit.file_range(place.file, Span::at(place.offset)));
    let (file, start) = range.map_or((job.path.clone(), Point::default()), |range| (range.path, range.start));
    let level = match report.severity()? {
        Severity::Error => Level::Error,
        Severity::Warning => Level::Warning,
        Severity::Information => Level::Note,
    };
    let notes = report.notes().filter_map(|note| message(unit, job, note)).collect();
    let (line, column) = (start.line + 1, start.column(Encoding::Utf8) + 1);
    Some(Message { file, line, column, level, text: report.message(), flag: report.flag(), notes })
}
