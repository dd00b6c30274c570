//! Crashes, hangs and growth, and the crash budget.

use std::time::Duration;

use cofferd_worker::protocol::job::JobError;

use super::world::*;

#[test]
fn a_job_is_resent_once_and_then_refused_until_its_input_changes() {
    let mut world = World::new(2);
    let first = world.submit("bad.c#1", build(), High);
    world.crash("bad.c#1");
    assert!(world.results.is_empty());
    world.crash("bad.c#1");
    assert_eq!(
        world.defeat(first).to_string(),
        "Clang crashed with SIGSEGV on bad.c (echo). cofferd tries again when the file changes. \
         The worker's log is /logs/SL-0.log"
    );
    let again = world.submit("bad.c#1", build(), High);
    assert_eq!(world.defeat(again), world.defeat(first));
    world.submit("bad.c#2", build(), High);
    assert_eq!(world.sent, ["bad.c#1", "bad.c#1", "bad.c#2"]);
}

#[test]
fn only_deaths_in_a_row_make_a_job_poisonous() {
    let mut world = World::new(2);
    for _ in 0..3 {
        let ticket = world.submit("unit", index(), Low);
        world.crash("unit");
        world.pass(seconds(11));
        world.finish("unit");
        assert!(world.results[&ticket].is_ok());
    }
}

#[test]
fn stateless_jobs_of_a_file_that_still_crashes_spend_no_budget() {
    let mut world = World::new(8);
    for key in 0..30 {
        let label = format!("bad.c#{key}");
        world.submit(&label, build(), High);
        world.crash(&label);
        world.crash(&label);
    }
    assert_eq!(world.status().allowance, 4, "only the first two crashes count");
    assert!(world.status().workers.iter().filter(|worker| worker.state == "resting").count() <= 1);
}

/// Kills the worker `SF-0`, and returns how long it took to be restarted, if it was.
fn restart_delay(world: &mut World) -> Option<Duration> {
    let (&worker, _) = world.workers.iter().find(|(_, worker)| worker.name == "SF-0").unwrap();
    let (died, starts) = (world.now, world.starts.len());
    world.end(worker, Exit::Signal(libc::SIGKILL));
    world.pass(millis(900));
    world.starts.get(starts).map(|(_, when)| *when - died)
}

#[test]
fn restarts_back_off_until_the_budget_is_spent_and_demand_revives_the_slot() {
    let mut world = World::new(2);
    [1, 2].into_iter().for_each(|document| _ = world.open(document));
    for delay in [0, 50, 100, 200, 400] {
        assert_eq!(restart_delay(&mut world), Some(millis(delay)));
    }
    assert_eq!(restart_delay(&mut world), None);
    let worker = world.open(3);
    assert_eq!(world.workers[&worker].name, "SF-1", "a resting slot gets no document");
    let starts = world.starts.len();
    world.pass(seconds(60));
    assert_eq!(world.starts.len(), starts);
    let worker = world.open(1);
    assert_eq!(world.workers[&worker].name, "SF-0");
}

#[test]
fn healthy_uptime_restores_the_budget() {
    let mut world = World::new(2);
    world.open(1);
    (0..3).for_each(|_| _ = restart_delay(&mut world));
    world.pass(seconds(10));
    assert_eq!(restart_delay(&mut world), Some(Duration::ZERO));
}

fn with_limits() -> World {
    World::with(2, Settings { job_timeout: seconds(5), worker_memory_mib: Some(1024), ..Settings::default() })
}

#[test]
fn a_high_job_is_killed_by_the_clock_and_a_low_one_by_its_cpu_time() {
    for (priority, lasts) in [(High, 5), (Low, 20)] {
        let mut world = with_limits();
        let ticket = world.submit("slow.c", build(), priority);
        world.worker_of("slow.c").speed = 0.25;
        world.pass(seconds(lasts) - millis(300));
        assert_eq!(world.running(), ["slow.c"]);
        world.pass(millis(600));
        let told = world.defeat(ticket).to_string();
        assert!(told.contains("time limit of 5 s on slow.c") && told.contains("--job-timeout"), "{told}");
        assert!(world.running().is_empty());
    }
}

#[test]
fn a_low_job_that_is_blocked_is_killed_too() {
    let mut world = with_limits();
    let ticket = world.submit("fifo.c", index(), Low);
    world.worker_of("fifo.c").speed = 0.0;
    world.pass(seconds(6));
    assert_eq!(world.defeat(ticket).cause, Cause::Time(seconds(5)));
}

#[test]
fn time_that_the_master_spent_suspended_is_not_held_against_a_job() {
    let mut world = with_limits();
    world.submit("a", build(), High);
    world.now += seconds(3600);
    world.pass(seconds(1));
    assert_eq!(world.running(), ["a"]);
}

#[test]
fn a_suspended_worker_is_replaced_and_its_job_is_not_blamed() {
    let mut world = World::new(2);
    world.submit("a", build(), High);
    for _ in 0..3 {
        world.worker_of("a").usage.is_suspended = true;
        world.pass(millis(500));
    }
    assert_eq!((world.sent.len(), world.running()), (4, vec!["a"]));
}

#[test]
fn a_worker_past_the_memory_limit_is_killed_within_a_second_like_a_crash() {
    let mut world = with_limits();
    let ticket = world.submit("big.c", build(), High);
    for (memory, sent) in [(GIB, 1), (GIB + 1, 2), (GIB + 1, 2)] {
        world.worker_of("big.c").usage.memory = memory;
        world.pass(millis(500));
        assert_eq!(world.sent.len(), sent);
    }
    let told = world.defeat(ticket).to_string();
    assert!(told.contains("memory limit of 1024 MiB") && told.contains("--worker-memory"), "{told}");
}

#[test]
fn the_default_memory_limit_is_half_the_memory_and_at_most_8_gib() {
    let now = std::time::Instant::now();
    let limit = |memory| Scheduler::new(Settings::default(), Machine { cpus: 1, memory }, now).memory_limit;
    assert_eq!([4 * GIB, 64 * GIB].map(limit), [2 * GIB, 8 * GIB]);
}

#[test]
fn a_large_stateless_worker_is_recycled_between_jobs() {
    let mut world = with_limits();
    let ticket = world.submit("a", build(), High);
    world.worker_of("a").usage.memory = 600 << 20;
    world.pass(seconds(1));
    let worker = world.finish("a");
    assert!(world.results[&ticket].is_ok() && !world.workers.contains_key(&worker));
    assert_eq!(world.crashes(), 0);
}

#[test]
fn shutting_down_answers_everything_and_an_exit_then_is_no_crash() {
    let mut world = World::new(1);
    let tickets = world.submit_index(2);
    let (worker, _) = world.find("unit0");
    world.act(|it, _| it.shut_down());
    world.end(worker, Exit::Status(0));
    let late = world.submit("late", build(), High);
    assert!(tickets.into_iter().all(|ticket| world.failed_with(ticket, JobError::Stopped)));
    assert!(!world.results.contains_key(&late));
    assert_eq!((world.workers.len(), world.crashes(), world.scheduler.next_deadline()), (0, 0, None));
}
