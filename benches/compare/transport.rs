//! One round trip from the master to a worker process, through the scheduler and the pipes.

use std::sync::Arc;
use std::time::Instant;

use cofferd::internals::workers::{self, Workers};
use cofferd::internals::{Priority, Report, Scheduler, Settings, Work};
use cofferd_worker::protocol::input::Digest;
use cofferd_worker::protocol::job::{Echo, TypedJob};
use mio::{Events, Poll, Token, Waker};

use crate::corpus::Corpus;
use crate::figures::median;
use crate::support::project::SERVER;

const WAKER: Token = Token(0);
const TRIPS: u64 = 500;

pub fn run(_: &Corpus) {
    let (mut poll, mut ready) = (Poll::new().unwrap(), Events::with_capacity(8));
    let settings = Settings { worker_path: Some(SERVER.into()), ..Settings::default() };
    let waker = Arc::new(Waker::new(poll.registry(), WAKER).unwrap());
    let mut workers = Workers::new(
        poll.registry().try_clone().unwrap(),
        waker,
        1,
        &settings,
        None,
        cofferd::Signals::Leave,
    );
    let mut scheduler = Scheduler::new(settings, workers::machine(), Instant::now());
    let mut round_trip = |trip: u64, length: usize| {
        let (job, began) = (Echo("x".repeat(length)).into(), Instant::now());
        scheduler.submit(
            Work {
                job,
                priority: Priority::High,
                subject: "echo".into(),
                input: Digest(trip),
                affinity: None,
            },
            began,
        );
        loop {
            let mut events = Vec::new();
            while let Some(command) = scheduler.poll_command() {
                workers.execute(command, &mut events);
            }
            if events.is_empty() {
                poll.poll(&mut ready, None).unwrap();
                for token in ready.iter().map(|event| event.token()) {
                    if token == WAKER {
                        workers.woken(&mut events)
                    } else {
                        workers.ready(token, &mut events)
                    }
                }
            }
            events.into_iter().for_each(|event| scheduler.handle(event, Instant::now()));
            if let Some(Report::Done(_, output)) = scheduler.poll_report() {
                assert_eq!(Echo::output(output.unwrap()).unwrap().0.len(), length);
                return began.elapsed().as_secs_f64() * 1000.0;
            }
        }
    };
    for (row, length) in [("round trip, empty", 0), ("round trip, 1 MB each way", 1_000_000)] {
        let samples: Vec<_> = (0..TRIPS).map(|trip| round_trip(trip, length)).collect();
        println!("{row:<38}{:>10.3} ms", median(&samples));
    }
}
