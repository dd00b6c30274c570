//! When clang-tidy runs, on a fake clock.

use std::time::{Duration, Instant};

use cofferd_worker::protocol::input::DocumentId;

use super::planner::*;

const A: DocumentId = DocumentId(1);
const B: DocumentId = DocumentId(2);
const INSTANT: Duration = Duration::from_millis(1);

struct World {
    planner: Planner,
    now: Instant,
    in_view: (DocumentId, Instant),
    is_settled: bool,
}

impl World {
    /// `A` was just opened.
    fn new() -> Self {
        let now = Instant::now();
        let mut world = Self { planner: Planner::default(), now, in_view: (A, now), is_settled: true };
        world.open(A);
        world
    }

    /// `A` was opened, and has had its run.
    fn checked(has_left_out: bool) -> Self {
        let mut world = Self::new();
        assert_eq!(world.after(DWELL), Next::Start(A, Reason::Opened));
        assert_eq!(world.planner.finished(has_left_out, world.now), Some(A));
        world
    }

    fn open(&mut self, id: DocumentId) {
        self.in_view = (id, self.now);
        self.planner.note_activity(self.now);
        self.planner.outdate_inputs(id, Reason::Opened);
    }

    fn edit(&mut self, id: DocumentId) {
        self.planner.note_activity(self.now);
        self.planner.outdate(id, Reason::Edited);
    }

    fn after(&mut self, time: Duration) -> Next {
        self.now += time;
        let (shown, since) = self.in_view;
        let readiness = |id| {
            let in_view_since = (id == shown).then_some(since);
            Some(Readiness { is_parsed: true, is_settled: self.is_settled, in_view_since })
        };
        self.planner.next(readiness, self.now)
    }

    #[track_caller]
    fn expect_start(&mut self, wait: Duration, id: DocumentId, reason: Reason) {
        assert_eq!(self.after(wait - INSTANT), Next::Wait(Some(self.now + INSTANT)));
        assert_eq!(self.after(INSTANT), Next::Start(id, reason));
    }
}

#[test]
fn a_file_that_was_passed_through_is_checked_only_when_the_user_comes_back() {
    let mut world = World::new();
    world.after(DWELL / 2);
    world.open(B);
    world.expect_start(DWELL, B, Reason::Opened);
    world.planner.finished(false, world.now);
    assert_eq!(world.after(LONG_IDLE), Next::Wait(None));
    world.in_view = (A, world.now);
    world.expect_start(DWELL, A, Reason::Opened);
}

#[test]
fn typing_with_pauses_starts_nothing_until_the_user_is_idle() {
    let mut world = World::checked(false);
    for _ in 0..5 {
        world.edit(A);
        assert!(matches!(world.after(IDLE - INSTANT), Next::Wait(_)));
    }
    assert_eq!(world.after(INSTANT), Next::Start(A, Reason::Edited));
}

#[test]
fn a_save_is_checked_at_once_and_only_if_the_text_is_new() {
    let mut world = World::checked(false);
    world.planner.saved(A);
    assert_eq!(world.after(INSTANT), Next::Wait(None));
    world.edit(A);
    world.is_settled = false;
    world.planner.saved(A);
    world.planner.outdate_inputs(A, Reason::Edited);
    assert_eq!(world.after(Duration::ZERO), Next::Start(A, Reason::Saved));
}

#[test]
fn runs_on_idleness_keep_to_their_share() {
    let (mut world, run_time) = (World::checked(false), Duration::from_secs(3));
    world.edit(A);
    world.expect_start(IDLE, A, Reason::Edited);
    world.after(run_time);
    world.planner.finished(false, world.now);
    world.edit(A);
    world.expect_start(run_time * (IDLE_SHARE - 1), A, Reason::Edited);
}

#[test]
fn checks_that_were_left_out_run_after_a_long_idle_and_give_way_to_the_user() {
    let mut world = World::checked(true);
    world.planner.saved(A);
    world.expect_start(LONG_IDLE - DWELL, A, Reason::LeftOut);
    world.after(INSTANT);
    world.planner.note_activity(world.now);
    assert_eq!(world.after(Duration::ZERO), Next::Cancel);
    world.expect_start(LONG_IDLE, A, Reason::LeftOut);
}

#[test]
fn a_save_goes_before_another_file_s_run() {
    let mut world = World::new();
    world.expect_start(DWELL, A, Reason::Opened);
    world.edit(B);
    world.planner.saved(B);
    assert_eq!(world.after(INSTANT), Next::Cancel);
    assert_eq!(world.after(Duration::ZERO), Next::Start(B, Reason::Saved));
    world.planner.finished(false, world.now);
    assert_eq!(world.after(DWELL), Next::Start(A, Reason::Opened));
}

#[test]
fn an_edit_stops_a_run_and_voids_its_findings() {
    let mut world = World::new();
    world.expect_start(DWELL, A, Reason::Opened);
    world.edit(A);
    assert_eq!(world.after(INSTANT), Next::Cancel);
    assert_eq!(world.after(IDLE), Next::Start(A, Reason::Edited));
    world.edit(A);
    assert_eq!(world.planner.finished(false, world.now), None);
}
