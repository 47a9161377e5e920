//! A Datalog and LogiQL engine for GPUs.
