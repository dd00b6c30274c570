//! Workers that cannot start, and the in-process transport.

use cofferd_worker::protocol::job::JobError;
use cofferd_worker::protocol::wire::FromWorker;
use cofferd_worker::protocol::worker::Installation;

use super::world::*;

#[test]
fn workers_that_cannot_start_move_the_outstanding_jobs_in_process() {
    let missing = Exit::Broken("/missing: No such file".into());
    for (birth, reason) in [
        (Birth::Dies(missing), "/missing: No such file"),
        (Birth::Dies(Exit::Status(1)), "exit status 1"),
        (Birth::Dies(Exit::Signal(libc::SIGKILL)), "SIGKILL"),
        (Birth::Silent, "did not answer"),
    ] {
        let mut world = World::new(2);
        world.birth = birth;
        world.submit("a", build(), High);
        world.submit("1.c", parse(1), High);
        world.pass(seconds(16));
        assert_eq!(world.running(), ["1.c", "a"]);
        assert!(world.workers.values().all(|worker| worker.transport == Transport::InProcess));
        assert!(matches!(&world.notices[..], [notice] if notice.contains(reason)), "{:?}", world.notices);
        assert!(world.status().transport_reason.contains(reason));
    }
}

#[test]
fn neither_files_nor_kills_trigger_the_fallback() {
    let mut world = World::new(2);
    for file in 0..20 {
        let label = format!("{file}.c");
        world.submit(&label, build(), High);
        for _ in 0..2 {
            world.pass(seconds(6));
            world.crash(&label);
        }
    }
    world.open(1);
    for _ in 0..4 {
        let workers: Vec<_> = world.workers.keys().copied().collect();
        workers.into_iter().for_each(|worker| world.end(worker, Exit::Signal(libc::SIGKILL)));
        world.pass(millis(500));
    }
    assert_eq!((world.status().transport, world.notices.len()), (Transport::Process, 0));
}

#[test]
fn a_job_that_has_killed_a_worker_never_runs_in_process() {
    let mut world = World::new(2);
    let ticket = world.submit("bad.c", build(), High);
    world.birth = Birth::Dies(Exit::Status(1));
    world.crash("bad.c");
    world.pass(seconds(1));
    assert_eq!(world.status().transport, Transport::InProcess);
    assert_eq!((&world.defeat(ticket).cause, world.sent.len()), (&Cause::Crash(SEGV), 1));
}

#[test]
fn in_process_a_caught_crash_or_a_hang_is_poisonous_at_once() {
    let mut world = World::with(2, Settings { transport: TransportChoice::InProcess, ..Settings::default() });
    let [crashing, hanging] = ["a", "b"].map(|label| world.submit(label, build(), Low));
    world.reply(world.find("a"), Err(JobError::Crashed));
    world.pass(seconds(121));
    assert!(matches!(world.defeat(crashing).cause, Cause::Crash(_)));
    assert_eq!((&world.defeat(hanging).cause, world.sent.len()), (&Cause::Time(seconds(120)), 2));
}

#[test]
fn without_a_way_to_run_clang_jobs_fail_with_the_reason_and_later_ones_try_again() {
    for (birth, reason) in
        [(Birth::NoLibclang, "Install libclang"), (Birth::Dies(Exit::Status(1)), "status 1")]
    {
        let mut world =
            World::with(2, Settings { transport: TransportChoice::Process, ..Settings::default() });
        world.birth = birth;
        for _ in 0..2 {
            let first = world.submit("a", build(), High);
            world.pass(seconds(1));
            let (starts, second) = (world.starts.len(), world.submit("1.c", parse(1), High));
            for ticket in [first, second] {
                assert!(
                    matches!(&world.results[&ticket], Err(Failure::NoClang(why)) if why.contains(reason))
                );
            }
            world.pass(seconds(10));
            assert_eq!(world.starts.len(), starts);
        }
        assert_eq!((world.notices.len(), world.scheduler.next_deadline()), (1, None));
        world.birth = Birth::Ready;
        world.open(1);
        assert_eq!((world.status().transport, world.status().outage), (Transport::Process, None));
    }
}

#[test]
fn missing_builtin_headers_are_reported_once() {
    let mut world = World::new(2);
    world.birth = Birth::Silent;
    ["a", "b"].into_iter().for_each(|label| _ = world.submit(label, build(), High));
    for worker in world.workers.keys().copied().collect::<Vec<_>>() {
        world.say(worker, FromWorker::Ready(Ok(Installation { resource_dir: None, ..installation() })));
    }
    assert!(matches!(&world.notices[..], [notice] if notice.contains("stddef.h")));
    assert_eq!(world.running(), ["a", "b"]);
}
