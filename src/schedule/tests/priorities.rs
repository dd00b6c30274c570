//! Sharing, cancelling, priorities and the allowance of Low jobs.

use cofferd_worker::protocol::input::Digest;
use cofferd_worker::protocol::job::Echo;
use cofferd_worker::protocol::wire::FromWorker;

use super::world::*;

#[test]
fn equal_tasks_run_once_for_all_waiters() {
    let mut world = World::new(4);
    let tickets = [world.submit("a", build(), Low), world.submit("a", build(), High)];
    world.finish("a");
    assert_eq!(world.sent, ["a"]);
    assert_eq!(tickets.map(|ticket| world.results[&ticket].clone()), [Ok("a".into()), Ok("a".into())]);
}

#[test]
fn nobody_joins_a_task_that_has_sent_a_part() {
    let mut world = World::new(4);
    let first = world.submit("a", build(), High);
    let (worker, job) = world.find("a");
    world.say(worker, FromWorker::Partial(job, Echo(String::new()).into()));
    world.submit("a", build(), High);
    assert_eq!((world.running(), &world.partials), (vec!["a", "a"], &vec![first]));
}

#[test]
fn a_task_is_cancelled_when_its_last_waiter_leaves() {
    let mut world = World::new(1);
    let [first, second, queued] = ["a", "a", "b"].map(|label| world.submit(label, build(), Low));
    world.release(queued);
    world.release(first);
    assert!(world.stopping().is_empty());
    world.release(second);
    assert_eq!(world.stopping(), ["a"]);
    world.obey();
    assert_eq!(world.sent, ["a"]);
    assert!(world.results.is_empty());
}

#[test]
fn a_cancelled_job_that_does_not_stop_is_killed_unless_it_is_wanted_again() {
    let mut world = World::new(2);
    for label in ["a", "b"] {
        let ticket = world.submit(label, build(), High);
        world.release(ticket);
    }
    world.submit("b", build(), High);
    world.pass(seconds(3));
    assert_eq!((world.running(), world.sent.len(), world.crashes()), (vec!["b"], 2, 0));
}

#[test]
fn high_goes_first_and_open_files_go_before_the_index() {
    let mut world = World::new(1);
    world.submit("a", build(), High);
    world.submit("b", build(), High);
    world.submit("index", index(), Low);
    world.submit("low", build(), Low);
    world.submit("high", build(), High);
    ["a", "b", "high", "low", "index"].into_iter().for_each(|label| _ = world.finish(label));
    assert_eq!(world.sent, ["a", "b", "high", "low", "index"]);
}

#[test]
fn low_fills_every_cpu_but_leaves_a_started_worker_for_high() {
    let mut world = World::new(4);
    world.submit_index(9);
    world.pass(seconds(10));
    assert_eq!((world.running().len(), world.workers.len()), (4, 5));
    world.birth = Birth::Silent;
    world.submit("high", build(), High);
    assert!(world.running().contains(&"high"));
}

#[test]
fn low_never_takes_the_last_worker() {
    let mut world = World::new(2);
    world.submit("high", build(), High);
    ["a", "b"].into_iter().for_each(|label| _ = world.submit(label, build(), Low));
    assert_eq!(world.running(), ["a", "high"]);
}

#[test]
fn the_number_of_jobs_can_be_chosen() {
    let mut world = World::with(16, Settings { jobs: Some(3.try_into().unwrap()), ..Settings::default() });
    world.submit_index(9);
    assert_eq!(world.running().len(), 3);
}

#[test]
fn high_takes_the_worker_of_a_low_job_if_none_is_free() {
    let mut world = World::new(2);
    world.submit("build", build(), Low);
    world.submit_index(1);
    ["a", "b"].into_iter().for_each(|label| _ = world.submit(label, build(), High));
    assert_eq!(world.stopping(), ["unit0"]);
    world.pass(millis(100));
    assert_eq!((world.running(), world.crashes()), (vec!["a", "b", "build"], 0));
    ["a", "b"].into_iter().for_each(|label| _ = world.finish(label));
    assert_eq!(world.running(), ["build", "unit0"]);
}

#[test]
fn a_queued_task_is_promoted_by_its_waiter_or_by_a_new_one() {
    let mut world = World::new(1);
    let [_, first, _] = ["a", "b", "c"].map(|label| world.submit(label, build(), Low));
    world.act(|it, now| it.set_priority(first, High, now));
    world.finish("b");
    world.submit("c", build(), High);
    assert_eq!(world.running(), ["a", "c"]);
}

#[test]
fn a_running_task_that_is_promoted_is_not_killed_for_the_budget() {
    let mut world = World::new(2);
    let [_, surplus] = ["a", "b"].map(|label| world.submit(label, build(), Low));
    world.act(|it, now| it.set_requests_in_flight(true, now));
    assert_eq!(world.stopping(), ["b"]);
    world.act(|it, now| it.set_priority(surplus, High, now));
    world.pass(seconds(5));
    assert_eq!((world.running(), world.sent.len()), (vec!["a", "b"], 2));
}

#[test]
fn requests_hold_low_work_to_a_third_until_a_moment_after() {
    let mut world = World::new(9);
    let tickets = world.submit_index(20);
    world.act(|it, now| it.set_requests_in_flight(true, now));
    assert_eq!(world.stopping().len(), 6);
    world.obey();
    world.pass(seconds(5));
    assert_eq!(world.running(), ["unit0", "unit1", "unit2"]);
    assert_eq!(world.status().limited_by, Limit::Foreground);
    world.act(|it, now| it.set_requests_in_flight(false, now));
    world.pass(millis(500));
    assert_eq!(world.running().len(), 3);
    world.pass(millis(300));
    assert_eq!(world.running().len(), 9);
    world.finish("unit8");
    assert_eq!(world.results.keys().collect::<Vec<_>>(), [&tickets[8]]);
}

#[test]
fn typing_counts_as_foreground_and_leaves_at_least_one_low_job() {
    let mut world = World::new(2);
    world.submit_index(4);
    world.edit(1);
    world.obey();
    assert_eq!(world.running(), ["unit0"]);
}

#[test]
fn a_surplus_job_that_does_not_stop_is_killed_and_that_is_no_crash() {
    let mut world = World::new(2);
    world.submit_index(2);
    for _ in 0..3 {
        world.act(|it, now| it.set_requests_in_flight(true, now));
        world.pass(millis(1900));
        assert_eq!(world.running().len(), 2);
        world.pass(millis(200));
        assert_eq!(world.running(), ["unit0"]);
        world.act(|it, now| it.set_requests_in_flight(false, now));
        world.pass(seconds(1));
    }
    assert_eq!((world.running().len(), world.crashes(), world.results.len()), (2, 0, 0));
}

#[test]
fn the_allowance_follows_the_memory_down_to_zero_and_back() {
    let mut world = World::new(3);
    world.submit_index(9);
    world.pass(seconds(1));
    for (percent, allowed) in
        [(21, 3), (19, 2), (19, 1), (19, 0), (19, 0), (39, 0), (41, 1), (41, 2), (41, 3), (90, 3)]
    {
        world.percent_available = percent;
        world.pass(seconds(3));
        world.obey();
        assert_eq!(world.running().len(), allowed, "at {percent}%");
        assert_eq!(world.status().limited_by, if allowed < 3 { Limit::Memory } else { Limit::Cpus });
    }
}

#[test]
fn low_work_that_is_awaited_goes_on_when_memory_is_short() {
    let mut world = World::new(2);
    world.percent_available = 5;
    world.submit_index(3);
    for (is_awaited, running) in [(false, 0), (true, 1), (false, 0)] {
        world.act(|it, now| it.set_low_work_awaited(is_awaited, now));
        world.pass(seconds(9));
        world.obey();
        assert_eq!(world.running().len(), running);
    }
}

#[test]
fn high_runs_while_low_is_paused() {
    let mut world = World::new(1);
    world.percent_available = 5;
    world.submit_index(1);
    world.pass(seconds(4));
    world.submit("high", build(), High);
    assert_eq!(world.running(), ["high"]);
}

#[test]
fn each_stateless_crash_leaves_three_quarters_of_the_allowance_but_at_least_one() {
    let mut world = World::new(8);
    for (number, allowed) in [6, 4, 3, 2, 1, 1].into_iter().enumerate() {
        let label = number.to_string();
        world.submit(&label, build(), High);
        world.crash(&label);
        world.pass(seconds(1));
        world.finish(&label);
        assert_eq!((world.status().allowance, world.status().limited_by), (allowed, Limit::Crashes));
    }
}

#[test]
fn a_job_goes_to_the_worker_whose_caches_suit_it_and_the_index_goes_elsewhere() {
    let mut world = World::new(3);
    for label in ["a", "b"] {
        world.affinity = Some(Digest::of(label));
        world.submit(label, build(), High);
    }
    world.affinity = None;
    world.submit("plain", build(), High);
    let [plain, a, b] = ["plain", "a", "b"].map(|label| world.finish(label));
    world.submit_index(1);
    assert_eq!(world.finish("unit0"), plain);
    for (label, warm) in [("a", a), ("b", b), ("a", a)] {
        world.affinity = Some(Digest::of(label));
        world.submit(label, build(), High);
        assert_eq!(world.finish(label), warm);
    }
    world.affinity = Some(Digest::of("c"));
    world.submit("c", build(), High);
    assert!([a, b].contains(&world.finish("c")));
}

#[test]
fn an_idle_server_keeps_one_stateless_worker_and_no_timer() {
    let mut world = World::new(4);
    assert_eq!((world.workers.len(), world.scheduler.next_deadline()), (0, None));
    world.open(1);
    world.submit_index(4);
    (0..4).for_each(|number| _ = world.finish(&format!("unit{number}")));
    world.pass(seconds(2));
    assert_eq!((world.workers.len(), world.scheduler.next_deadline()), (2, None));
}

#[test]
fn the_index_leaves_the_only_worker_that_is_ready() {
    let mut world = World::new(2);
    world.open(1);
    world.birth = Birth::Silent;
    world.submit_index(1);
    world.submit("high", build(), High);
    assert_eq!(world.running(), ["high"]);
}
