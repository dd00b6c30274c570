//! The task graph, its priority queues and the background budget, free of I/O.
