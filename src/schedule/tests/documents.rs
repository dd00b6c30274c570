//! Stateful workers: bindings, evictions, and documents that end their worker.

use cofferd_worker::protocol::input::DocumentId;
use cofferd_worker::protocol::job::JobError;
use cofferd_worker::protocol::wire::FromWorker;

use super::world::*;

/// Documents 1 and 3 share a worker, which is returned.
fn three_open() -> (World, WorkerId) {
    let mut world = World::new(2);
    let [first, _, third] = [1, 2, 3].map(|document| world.open(document));
    assert_eq!(first, third);
    (world, first)
}

#[test]
fn a_document_is_bound_to_the_emptiest_worker_and_stays_there() {
    let mut world = World::new(2);
    let [first, second] = [1, 2].map(|document| world.open(document));
    assert_ne!(first, second);
    world.act(|it, now| it.document_closed(DocumentId(1), now));
    world.edit(2);
    world.submit("2.c", parse(2), High);
    assert_eq!((world.finish("2.c"), world.open(3)), (second, first));
    assert_eq!(world.workers[&first].told, ["Close(DocumentId(1))"]);
    assert!(world.workers[&second].told.contains(&"Update(DocumentId(2))".into()));
}

#[test]
fn opening_starts_the_workers_and_closing_ends_them_and_their_jobs() {
    let mut world = World::new(2);
    world.act(|it, now| it.document_opened(DocumentId(1), now));
    assert_eq!(world.workers.values().map(|it| &it.name).collect::<Vec<_>>(), ["SF-0", "SL-0"]);
    let ticket = world.submit("1.c", parse(1), High);
    world.act(|it, now| it.document_closed(DocumentId(1), now));
    assert!(world.failed_with(ticket, JobError::Stopped));
    world.obey();
    world.pass(seconds(2));
    assert_eq!(world.workers.len(), 1);
}

#[test]
fn an_evicted_document_is_unbound_until_its_next_parse() {
    let (mut world, worker) = three_open();
    world.say(worker, FromWorker::Evicted(DocumentId(1)));
    let ticket = world.submit("1.c#hover", query(1), High);
    assert_eq!(world.unbound, [1]);
    assert!(world.failed_with(ticket, JobError::Evicted));
    world.submit("1.c", parse(1), High);
    world.submit("1.c#hover", query(1), High);
    assert_eq!(world.running(), ["1.c", "1.c#hover"]);
}

#[test]
fn a_document_has_one_parse_of_each_kind_at_a_time_and_holds_up_no_other() {
    let (mut world, _) = three_open();
    let first = world.submit("1.c#1", parse(1), High);
    world.release(first);
    world.submit("1.c#2", parse(1), High);
    world.submit("1.c#3", focused(1), High);
    world.submit("3.c", parse(3), High);
    assert_eq!(world.running(), ["1.c#1", "1.c#3", "3.c"]);
    world.obey();
    assert_eq!(world.running(), ["1.c#2", "1.c#3", "3.c"]);
}

#[test]
fn low_parses_start_a_few_at_a_time() {
    let mut world = World::new(2);
    (0..6).for_each(|document| _ = world.submit(&format!("{document}.c"), parse(document), Low));
    assert_eq!(world.running().len(), 4);
    world.pass(millis(1300));
    assert_eq!(world.running().len(), 6);
}

#[test]
fn a_dead_worker_loses_its_bindings_and_is_restarted() {
    let (mut world, worker) = three_open();
    world.end(worker, Exit::Signal(libc::SIGKILL));
    assert_eq!(world.unbound, [1, 3]);
    assert_eq!(world.starts.iter().filter(|(name, _)| name == "SF-0").count(), 2);
    assert!(world.running().is_empty());
}

#[test]
fn jobs_that_died_together_are_each_run_again_alone_before_one_is_blamed() {
    let (mut world, worker) = three_open();
    let guilty = world.submit("1.c#full", parse(1), High);
    world.submit("1.c#focused", focused(1), High);
    let bystander = world.submit("3.c", parse(3), High);
    let hover = world.submit("3.c#hover", query(3), High);
    world.end(worker, SEGV);
    assert!(world.failed_with(hover, JobError::Evicted));
    assert_eq!(world.running(), ["1.c#full", "3.c"]);
    world.crash("1.c#full");
    assert!(!world.results.contains_key(&guilty));
    world.crash("1.c#full");
    assert_eq!(world.defeat(guilty).cause, Cause::Crash(SEGV));
    ["1.c#focused", "3.c"].into_iter().for_each(|label| _ = world.finish(label));
    assert_eq!(world.results[&bystander], Ok("3.c".into()));
}

#[test]
fn a_query_that_kills_two_workers_is_poisonous_though_its_file_parses() {
    let mut world = World::new(2);
    let attempt = |world: &mut World| {
        world.open(1);
        let ticket = world.submit("1.c#hover", query(1), High);
        world.crash("1.c#hover");
        ticket
    };
    let first = attempt(&mut world);
    assert!(world.failed_with(first, JobError::Evicted));
    let second = attempt(&mut world);
    assert_eq!(world.defeat(second).job, "query");
}

#[test]
fn typing_on_in_a_crashing_file_spends_no_budget_and_disturbs_no_other_file() {
    let (mut world, _) = three_open();
    let type_a_key = |world: &mut World, key: u32| {
        let label = format!("1.c#{key}");
        world.edit(1);
        let ticket = world.submit(&label, parse(1), High);
        world.crash(&label);
        world.crash(&label);
        world.defeat(ticket);
    };
    type_a_key(&mut world, 0);
    let neighbours = [2, 3].map(|document| world.open(document));
    world.unbound.clear();
    (1..50).for_each(|key| type_a_key(&mut world, key));
    assert!(world.unbound.iter().all(|&document| document == 1));
    assert_eq!([2, 3].map(|document| world.open(document)), neighbours);
    assert_eq!(world.status().poisonous.len(), 1);

    assert!(!neighbours.contains(&world.open(1)));
    assert!(world.status().poisonous.is_empty());
}

#[test]
fn a_document_rejoins_the_others_after_one_mishap_but_not_soon_after_two() {
    let (mut world, _) = three_open();
    let is_isolated =
        |world: &World| world.status().workers.iter().any(|it| it.is_isolated && it.pid.is_some());
    for is_repeat in [false, true] {
        world.submit("1.c", parse(1), High);
        world.crash("1.c");
        world.finish("1.c");
        assert!(is_isolated(&world));
        world.open(1);
        assert_eq!(is_isolated(&world), is_repeat);
    }
    world.pass(seconds(61));
    (0..2).for_each(|_| _ = world.open(1));
    assert!(!is_isolated(&world));
}

#[test]
fn more_suspects_than_isolated_workers_take_turns() {
    let mut world = World::new(2);
    let tickets: Vec<_> = (0..6).map(|it| world.submit(&format!("{it}.c"), parse(it), High)).collect();
    ["0.c", "1.c"].into_iter().for_each(|label| world.crash(label));
    for expected in [4, 2] {
        let running: Vec<_> = world.running().into_iter().map(String::from).collect();
        assert_eq!(running.len(), expected);
        running.iter().for_each(|label| _ = world.finish(label));
        world.pass(millis(300));
    }
    assert!(tickets.iter().all(|ticket| world.results[ticket].is_ok()));
}

#[test]
fn a_hang_blames_only_its_own_job() {
    let (mut world, _) = three_open();
    let hung = world.submit("1.c", parse(1), High);
    world.pass(seconds(119));
    world.submit("3.c", parse(3), High);
    world.pass(seconds(2));
    assert_eq!(world.defeat(hung).cause, Cause::Time(seconds(120)));
    assert_eq!(world.worker_of("3.c").name, "SF-0");
}

#[test]
fn a_parse_far_slower_than_usual_is_killed_early_but_only_behind_an_edit() {
    let mut world = World::new(2);
    world.submit("1.c#usual", parse(1), High);
    world.pass(millis(500));
    world.finish("1.c#usual");

    let slow = world.submit("1.c#slow", parse(1), High);
    world.pass(seconds(30));
    assert_eq!(world.running(), ["1.c#slow"]);
    world.edit(1);
    world.pass(millis(250));
    assert!(world.failed_with(slow, JobError::Stopped));

    world.submit("1.c#again", parse(1), High);
    world.edit(1);
    world.pass(millis(4500));
    assert_eq!(world.running(), ["1.c#again"]);
    world.pass(seconds(1));
    assert!(world.running().is_empty() && world.status().poisonous.is_empty());
}

#[test]
fn a_slow_file_gets_its_first_parse_though_the_user_never_stops_typing() {
    let mut world = World::new(2);
    for (label, lasts) in [("1.c#1", false), ("1.c#2", false), ("1.c#3", true)] {
        world.submit(label, parse(1), High);
        world.edit(1);
        world.pass(seconds(30));
        assert_eq!(world.running() == [label], lasts);
    }
}

#[test]
fn a_file_that_has_hung_is_soon_overtaken_by_an_edit() {
    let mut world = World::new(2);
    world.submit("1.c#1", parse(1), High);
    world.pass(seconds(121));
    let outdated = world.submit("1.c#2", parse(1), High);
    world.edit(1);
    world.pass(seconds(3));
    assert!(world.failed_with(outdated, JobError::Stopped));
}

#[test]
fn a_hung_parse_of_a_closed_document_is_killed_early() {
    let (mut world, _) = three_open();
    world.submit("1.c", parse(1), High);
    world.act(|it, now| it.document_closed(DocumentId(1), now));
    world.pass(seconds(11));
    assert!(world.running().is_empty());
}

#[test]
fn above_the_watermark_a_worker_sheds_and_is_recycled_if_that_does_not_help() {
    for (jobs, helps, stays) in [(40, true, true), (40, false, false), (1, false, true)] {
        let mut world = World::new(2);
        let worker = (0..jobs).map(|_| world.open(1)).last().unwrap();
        world.submit("1.c", parse(1), High);
        world.worker_of("1.c").usage.memory = 2 * GIB;
        world.pass(seconds(1));
        assert!(world.workers[&worker].told.is_empty(), "only between jobs");
        world.finish("1.c");
        world.pass(seconds(1));
        assert_eq!(world.workers[&worker].told, ["Shed"]);
        world.workers.get_mut(&worker).unwrap().usage.memory = if helps { GIB } else { 2 * GIB };
        world.say(worker, FromWorker::Shed);
        world.pass(seconds(5));
        assert_eq!((world.workers.contains_key(&worker), world.unbound.is_empty()), (stays, stays));
        assert_eq!((world.crashes(), world.scheduler.next_deadline()), (0, None));
    }
}

#[test]
fn a_job_under_suspicion_waits_for_an_empty_worker_and_keeps_it_empty() {
    let mut world = World::new(2);
    world.open(1);
    world.submit("1.c#suspect", query(1), High);
    world.crash("1.c#suspect");
    world.submit("1.c#before", parse(1), High);
    world.submit("1.c#suspect", query(1), High);
    world.submit("1.c#after", query(1), High);
    for label in ["1.c#before", "1.c#suspect", "1.c#after"] {
        assert_eq!(world.running(), [label]);
        world.finish(label);
    }
}

#[test]
fn an_eviction_that_crosses_a_new_parse_keeps_the_binding() {
    let (mut world, worker) = three_open();
    world.submit("1.c", parse(1), High);
    world.say(worker, FromWorker::Evicted(DocumentId(1)));
    world.finish("1.c");
    world.submit("1.c#hover", query(1), High);
    assert_eq!(world.finish("1.c#hover"), worker);
}

#[test]
fn a_parse_that_outlasts_its_document_leaves_no_ast() {
    let (mut world, worker) = three_open();
    world.submit("1.c", parse(1), High);
    world.act(|it, now| it.document_closed(DocumentId(1), now));
    world.workers.get_mut(&worker).unwrap().told.clear();
    world.finish("1.c");
    assert_eq!(world.workers[&worker].told, ["Close(DocumentId(1))"]);
}

#[test]
fn a_focused_parse_may_take_as_long_as_a_full_one() {
    let mut world = World::new(2);
    world.submit("1.c#full", parse(1), High);
    world.submit("1.c#quick", focused(1), High);
    world.finish("1.c#quick");
    world.pass(seconds(4));
    world.finish("1.c#full");
    world.submit("1.c#wide", focused(1), High);
    world.edit(1);
    world.pass(seconds(5));
    assert_eq!(world.running(), ["1.c#wide"]);
}

#[test]
fn a_crowd_of_parses_takes_turns_and_the_file_in_use_goes_first() {
    let mut world = World::new(2);
    (0..20).for_each(|document| _ = world.submit(&format!("{document}.c"), parse(document), High));
    assert_eq!(world.running().len(), 6);
    world.act(|it, now| it.file_used("19.c".as_ref(), now));
    assert!(world.running().len() == 7 && world.running().contains(&"19.c"));
    world.submit("18.c#focused", focused(18), High);
    assert_eq!(world.running().len(), 8);

    let mut world = World::new(1);
    (0..5).for_each(|file| _ = world.submit(&format!("{file}.c"), build(), High));
    world.act(|it, now| it.file_used("4.c".as_ref(), now));
    world.finish("0.c");
    assert!(world.running().contains(&"4.c"));
}
